import * as z from 'zod';
import { dnsLabel, objectName, withRules } from '../fields.ts';

export const clusterTypes = ['local', 'kind', 'vcluster', 'gke', 'talos', 'template', 'hub', 'existing'] as const;

export type ClusterType = (typeof clusterTypes)[number];

/** On these Petri creates no cluster, and the experiment gets namespaces of its own. */
export function isShared(type: ClusterType): type is 'hub' | 'existing' {
  return type === 'hub' || type === 'existing';
}

/** Whether the target's pods run on the hub's own nodes. */
export function runsOnHub(type: ClusterType): type is 'hub' | 'vcluster' {
  return type === 'hub' || type === 'vcluster';
}

/** What `--cluster` takes. */
export type ClusterChoice = Exclude<ClusterType, 'template' | 'hub' | 'existing'> | `template:${string}`;

export const hostName = z
  .string()
  .max(253)
  .regex(/^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$/, 'must be a host name or an IPv4 address, with no scheme or port');

/** As clouds spell them: `e2-medium`, `t3.large`, `Standard_D2s_v3`. */
export const machineType = z
  .string()
  .max(63)
  .regex(/^[A-Za-z0-9][A-Za-z0-9._-]*$/, 'must be a name such as e2-medium or t3.large');

export const clusterSpec = withRules(
  z.strictObject({
    type: z.enum(clusterTypes).describe('Who provides the cluster. `hub` and `existing` are never created or deleted.'),
    template: dnsLabel().optional().describe("For the type `template`: one of the admin's cluster templates."),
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
    address: hostName
      .optional()
      .describe("Where the hub's pods reach an `existing` cluster's node ports. By default a node's internal address."),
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
    cel: "(self.type == 'template') == has(self.template)",
    holds: (cluster) => (cluster.type === 'template') === (cluster.template !== undefined),
    message: 'a cluster of type template needs the name of one in template, and no other type takes it',
  },
  {
    cel: "!has(self.address) || self.type == 'existing'",
    holds: (cluster) => cluster.address === undefined || cluster.type === 'existing',
    message: 'only a cluster of type existing takes address',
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
