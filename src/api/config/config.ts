// The admin's configuration: `petri operator --config FILE`.
import * as z from 'zod';
import { clusterTypes, machineType } from '../experiment/cluster.ts';
import { dnsLabel, duration } from '../fields.ts';
import { apiVersion } from '../names.ts';
import { pricesConfig, providersConfig } from './providers.ts';
import { storeConfig } from './store.ts';

const quantity = z.union([z.string(), z.number().transform(String)]);

const isolation = z.strictObject({
  networkPolicy: z.boolean().default(true).describe("Keep the pods of other runs out of a run's namespaces."),
  allowFrom: z
    .array(z.union([z.cidrv4(), z.cidrv6()]))
    .default([])
    .describe("Address ranges that may reach a run's pods all the same, such as a load balancer's."),
  quota: z
    .record(z.string(), quantity)
    .default({ 'requests.cpu': '8', 'requests.memory': '16Gi', 'requests.storage': '100Gi', pods: '100' })
    .describe('The ResourceQuota of each namespace. `{}` is none.'),
  defaultRequests: z
    .record(z.string(), quantity)
    .default({ cpu: '50m', memory: '64Mi' })
    .describe('For a container that requests nothing.'),
});

const templatePolicy = z.strictObject({
  namespaces: z.array(z.string()).default(['*']).describe('Namespaces whose Experiments may use the template.'),
  maxNodes: z.int().min(1).optional().describe('The largest `nodeCount`.'),
  machineTypes: z.array(machineType).optional().describe('The machine types that a target may name.'),
});

const policy = z.strictObject({
  hubTargetNamespaces: z
    .array(z.string())
    .default([])
    .describe('Namespaces whose Experiments may use `hub` and `vcluster` targets; `*` is all of them.'),
  repositories: z
    .array(z.string())
    .default(['*'])
    .describe('Repositories that Components may name. `*` matches any text.'),
  dependencyRepositories: z
    .array(z.string())
    .default([])
    .describe("Repositories whose credentials Argo CD may use for any chart's dependencies. `*` matches any text."),
  clusterTypes: z
    .array(z.enum(clusterTypes))
    .default([...clusterTypes])
    .describe('The cluster types that are allowed.'),
  maxTargets: z.int().min(1).optional().describe('Targets per Experiment.'),
  maxNodes: z.int().min(1).optional().describe('Nodes per Experiment, over all the clusters that it creates.'),
  maxTtl: duration.optional().describe('The longest TTL. A later edit past it has no effect.'),
  maxConcurrent: z.int().min(1).optional().describe('Live Experiments per namespace. The rest wait in `Pending`.'),
  podSecurity: z
    .enum(['privileged', 'baseline', 'restricted'])
    .default('baseline')
    .describe("The Pod Security level of a run's namespaces on the hub."),
  isolation: isolation.prefault({}).describe("What keeps the runs apart on the hub's nodes."),
  templates: z.record(z.string(), templatePolicy).default({}).describe('Limits on each cluster template.'),
});

const subject = z.strictObject({
  kind: z.enum(['User', 'Group', 'ServiceAccount']),
  name: z.string().min(1),
  namespace: z.string().optional(),
  apiGroup: z.string().optional(),
});

export const operatorConfig = z.strictObject({
  apiVersion: z.literal(apiVersion).default(apiVersion),
  kind: z.literal('OperatorConfig').default('OperatorConfig'),
  namespaces: z
    .strictObject({
      operator: dnsLabel().default('petri-system').describe("Holds the leader lease and the store's Secret."),
      argocd: dnsLabel().default('argocd').describe("Argo CD's namespace."),
    })
    .prefault({}),
  serviceAccount: dnsLabel()
    .optional()
    .describe(
      "The operator's own account, which it grants the Secrets of each namespace that it makes. The chart sets it.",
    ),
  policy: policy.prefault({}),
  authors: z
    .array(z.strictObject({ namespace: dnsLabel(), subjects: z.array(subject) }))
    .default([])
    .describe("Who gets a workflow's rights in the namespace of each run, by the namespace of its Experiment."),
  hub: z
    .strictObject({
      address: z
        .string()
        .optional()
        .describe("Where pods reach the hub's node ports. By default a node's internal address."),
      workflowsUrl: z.url().optional().describe('The Argo Workflows UI, which `petri status` links to.'),
      workflowsInstanceId: z.string().optional().describe("The workflow controller's `instanceID`, if it has one."),
      snapshotRemote: z
        .string()
        .optional()
        .describe('A Git remote that users can push local folders to, and Argo CD can read.'),
      imageRegistry: z
        .string()
        .optional()
        .describe('Where users push the images that they build, and targets pull them: `HOST/PATH`.'),
      imagePlatform: z.string().default('linux/amd64').describe('The platform that those images are built for.'),
    })
    .prefault({}),
  catalog: z
    .strictObject({ repoURL: z.string(), targetRevision: z.string().default('HEAD') })
    .optional()
    .describe(
      'A repository whose `components/{apps,workflows,configs}/<name>` serve the names that have no Component.',
    ),
  images: z
    .strictObject({
      local: z.boolean().default(false).describe('Whether the hub can run `petri.local/...` images.'),
      busybox: z
        .string()
        .optional()
        .describe('Replaces the image of the built-in `noop` template, which faults use too.'),
      k6: z.string().optional().describe('Replaces the image of the built-in k6 templates.'),
      toxiproxy: z.string().optional().describe('Replaces the image of the proxy that delays or cuts a Service.'),
    })
    .prefault({}),
  providers: providersConfig.prefault({}),
  prices: pricesConfig.optional(),
  store: storeConfig.optional(),
  sweepEvery: duration
    .default('10m')
    .describe('How often to remove what has our labels but no Experiment; `0s` turns it off.'),
});

export type OperatorConfig = z.output<typeof operatorConfig>;
export type OperatorConfigInput = z.input<typeof operatorConfig>;

/** The ConfigMap, in the operator's namespace, from which the command line learns a hub's configuration. */
export const configMap = { name: 'petri-config', key: 'config.yaml' } as const;

/** The Lease, in the operator's namespace, that its leader holds. */
export const leaseName = 'petri-operator';

/** The ClusterRole that each workflow's account gets within its own namespace. */
export const workflowRole = 'petri-workflow';

/** The ClusterRole that lets the operator use Secrets. It is only ever bound within a namespace. */
export const secretsRole = 'petri-secrets';

/** For a hub that has one user. */
export const noIsolation = { networkPolicy: false, quota: {}, defaultRequests: {} };

/** What can be known of the local hub's configuration without starting it. */
export function localDefaults(): OperatorConfig {
  return operatorConfig.parse({
    policy: {
      hubTargetNamespaces: ['*'],
      podSecurity: 'privileged',
      dependencyRepositories: ['*'],
      isolation: noIsolation,
    },
    images: { local: true },
  });
}

/** The images of the built-in templates and of faults, on a hub that does not use `petri.local` ones for them. */
export const publicImages = {
  busybox: 'busybox:1.37.0',
  k6: 'grafana/k6:1.2.3',
  toxiproxy: 'ghcr.io/shopify/toxiproxy:2.11.0',
};
