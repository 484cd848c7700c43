// The `providers` and `prices` sections of the admin's configuration.
import * as z from 'zod';
import { machineType } from '../experiment/cluster.ts';
import { dnsLabel, objectName, opaque, stringMap } from '../fields.ts';
import { clusterTemplate } from './cluster-template.ts';

/** The machine has whole cores. GKE's own pods nearly fill one with shared cores, whose timings are noisy too. */
export const machineDefaults = { zone: 'us-central1-a', machineType: 'e2-standard-4', diskSizeGb: 50 } as const;

const cloud = {
  zone: dnsLabel().default(machineDefaults.zone).describe('For targets that name none.'),
  machineType: machineType.default(machineDefaults.machineType).describe('For targets that name none.'),
  diskSizeGb: z.int().min(10).default(machineDefaults.diskSizeGb).describe('For targets that name none.'),
  nodeAddress: z
    .enum(['InternalIP', 'ExternalIP'])
    .default('InternalIP')
    .describe("Which of a node's addresses the hub's pods reach."),
  labels: stringMap.default({}).describe("Cloud labels, besides Petri's own."),
};

export const gkeConfig = z.strictObject({
  project: z.string().min(1).describe("The id of a Google Cloud project for experiments alone, and not the hub's."),
  ...cloud,
  api: z
    .enum(['namespaced', 'cluster'])
    .optional()
    .describe("Which of the Crossplane provider's two APIs to use. By default the first that is set up."),
  providerConfig: objectName
    .default('default')
    .describe('A ClusterProviderConfig for the namespaced API, or a ProviderConfig for the other.'),
  network: z.string().optional(),
  subnetwork: z.string().optional(),
  nodeServiceAccount: z.string().optional().describe("The nodes' Google service account. No run starts without one."),
  releaseChannel: z.enum(['RAPID', 'REGULAR', 'STABLE', 'EXTENDED']).default('REGULAR'),
  kubernetesVersion: z.string().optional().describe("By default the channel's."),
  binaryAuthorization: z.boolean().default(true).describe("Enforce the project's Binary Authorization policy."),
});

const template = z.strictObject({ apiVersion: z.string().includes('/'), kind: z.string().min(1), spec: opaque });

const talosCloudController =
  'https://raw.githubusercontent.com/siderolabs/talos-cloud-controller-manager/v1.12.0/docs/deploy/cloud-controller-manager-daemonset.yml';

export const talosConfig = z.strictObject({
  ...cloud,
  kubernetesVersion: z
    .string()
    .regex(/^v\d+\.\d+\.\d+$/, 'must be a whole version with its "v", such as v1.34.3')
    .default('v1.34.3'),
  talosVersion: z
    .string()
    .regex(/^v\d+\.\d+(\.\d+)?$/, 'must be a version with its "v", such as v1.12')
    .default('v1.12')
    .describe("The machine image's version of Talos."),
  controlPlaneMachineType: machineType.optional().describe("By default the workers' type."),
  strategicPatches: z.array(z.string()).default([]).describe("Patches to every machine's Talos configuration."),
  variables: stringMap
    .default({})
    .describe("Values for `${name}` in the templates. GCP's need `project`, `image` and `serviceAccount`."),
  cloudControllerManifests: z
    .array(z.url())
    .default([talosCloudController])
    .describe('The cloud controller that gives each Node the `providerID` by which Cluster API finds it.'),
  infrastructure: z
    .strictObject({ cluster: template, controlPlane: template, worker: template })
    .optional()
    .describe("The infrastructure provider's cluster and two machine templates. By default GCP's."),
});

const vclusterConfig = z.strictObject({
  chart: z
    .strictObject({
      repo: z.string().default('https://charts.loft.sh'),
      name: z.string().default('vcluster'),
      version: z.string().min(1).default('0.36.1'),
    })
    .prefault({}),
  values: opaque.default({}).describe("The chart's values."),
});

const kindConfig = z.strictObject({
  engine: z.enum(['docker', 'podman']).optional().describe('By default the first of the two that is on PATH.'),
  image: z.string().optional().describe("The node image. By default the pinned Kind release's own."),
});

export const providersConfig = z.strictObject({
  gke: gkeConfig.optional(),
  talos: talosConfig.optional(),
  vcluster: vclusterConfig.prefault({}),
  kind: kindConfig.prefault({}),
  templates: z.record(dnsLabel(), clusterTemplate).default({}),
});

const price = z.number().min(0);

export const pricesConfig = z
  .strictObject({
    currency: z.string().default('USD'),
    clusters: z
      .partialRecord(z.enum(['local', 'kind', 'vcluster', 'gke', 'talos']), price)
      .default({})
      .describe('One cluster of each type, without its machines.'),
    templates: z.record(z.string(), price).default({}).describe('One cluster of each template, without its workers.'),
    machines: z
      .record(z.string(), z.strictObject({ standard: price, spot: price, preemptible: price }).partial())
      .default({})
      .describe('One machine of each type.'),
    diskGb: price.optional().describe("One GB of boot disk. Leave it out where the machines' prices include it."),
  })
  .describe('Prices per hour. A cluster with any price missing costs "unknown".');

export type ProvidersConfig = z.output<typeof providersConfig>;
export type GkeConfig = z.output<typeof gkeConfig>;
export type TalosConfig = z.output<typeof talosConfig>;
export type KindConfig = z.output<typeof kindConfig>;
export type Prices = z.output<typeof pricesConfig>;
