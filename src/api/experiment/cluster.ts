import * as z from 'zod';
import { dnsLabel, objectName, withRules } from '../fields.ts';

export const clusterTypes = ['local', 'kind', 'vcluster', 'gke', 'talos', 'hub', 'existing'] as const;

export type ClusterType = (typeof clusterTypes)[number];

/** On these Petri creates no cluster, and the experiment gets namespaces of its own. */
export function isShared(type: ClusterType): type is 'hub' | 'existing' {
  return type === 'hub' || type === 'existing';
}

/** As clouds spell them: `e2-medium`, `t3.large`, `Standard_D2s_v3`. */
export const machineType = z
  .string()
  .max(63)
  .regex(/^[A-Za-z0-9][A-Za-z0-9._-]*$/, 'must be a name such as e2-medium or t3.large');

export const clusterSpec = withRules(
  z.strictObject({
    type: z.enum(clusterTypes).describe('Who provides the cluster. `hub` and `existing` are never created or deleted.'),
    zone: dnsLabel().optional().describe("The cloud zone. By default the one in the admin's configuration."),
    nodeCount: z
      .int()
      .min(1)
      .max(1000)
      .optional()
      .describe('Worker nodes; 1 by default. A local cluster always has one.'),
    machineType: machineType
      .optional()
      .describe("The cloud machine type. By default the one in the admin's configuration."),
    diskSizeGb: z.int().min(10).max(65_536).optional().describe("Each node's boot disk."),
    preemptible: z.boolean().optional().describe('Use preemptible machines.'),
    spot: z.boolean().optional().describe('Use spot machines.'),
    controlPlaneCount: z
      .int()
      .min(1)
      .max(7)
      .optional()
      .describe('Control-plane nodes of a `talos` cluster; 3 by default.'),
    kubeconfigSecret: z
      .strictObject({
        name: objectName.describe("A Secret in the Experiment's namespace."),
        key: z.string().max(253).optional().describe('`kubeconfig` by default.'),
      })
      .optional()
      .describe('The credentials of an `existing` cluster. They must be inline: no plugin and no file path.'),
    borrowFrom: objectName
      .optional()
      .describe("Use the cluster of this Experiment's target of the same name. A Comparison sets this on its trials."),
  }),
  {
    cel: "(self.type == 'existing') == has(self.kubeconfigSecret)",
    holds: (cluster) => (cluster.type === 'existing') === (cluster.kubeconfigSecret !== undefined),
    message: 'a cluster of type existing needs kubeconfigSecret, and no other type takes it',
  },
  {
    cel: '!(has(self.preemptible) && self.preemptible && has(self.spot) && self.spot)',
    holds: (cluster) => !(cluster.preemptible && cluster.spot),
    message: 'choose preemptible or spot, not both',
  },
  {
    cel: "!has(self.borrowFrom) || !(self.type in ['hub', 'existing'])",
    holds: (cluster) => cluster.borrowFrom === undefined || !isShared(cluster.type),
    message: 'a hub or existing cluster cannot be borrowed',
  },
);

export type ClusterSpec = z.infer<typeof clusterSpec>;
