import * as z from 'zod';
import { dnsLabel, keyedList, metadata, opaque, stringMap } from './fields.ts';
import { apiVersion } from './names.ts';

const helm = z.strictObject({
  releaseName: z.string().max(253).optional().describe("The Component's name by default."),
  parameters: z
    .array(z.strictObject({ name: z.string().min(1), value: z.string(), forceString: z.boolean().optional() }))
    .max(500)
    .optional(),
  valuesFiles: z
    .array(z.string())
    .max(50)
    .optional()
    .describe('Paths within the chart, or `$ref/path` within another source.'),
  values: opaque.optional().describe('Inline values.'),
});

export const source = z.strictObject({
  repoURL: z
    .string()
    .max(2048)
    .optional()
    .describe('A Git, Helm or OCI repository. Without it, `path` is a folder beside this file.'),
  targetRevision: z.string().max(253).optional().describe('A Git revision (`HEAD` by default) or a chart version.'),
  path: z.string().max(2048).optional().describe('A folder of plain manifests, a Kustomize overlay or a chart.'),
  chart: z.string().max(253).optional().describe("A chart's name in a Helm or OCI repository."),
  ref: z.string().max(63).optional().describe('Lends this repository to `valuesFiles` as `$ref`.'),
  helm: helm.optional(),
});

export const parameter = z.strictObject({
  name: z.string().min(1).max(253),
  type: z.enum(['string', 'int', 'bool']).optional().describe('`string` by default.'),
  default: z.string().optional(),
  required: z.boolean().optional(),
  description: z.string().optional(),
});

export const componentSpec = z.strictObject({
  type: z.enum(['app', 'workflow', 'config', 'testing']).default('app'),
  description: z.string().optional(),
  namespace: dnsLabel().optional().describe('Where it deploys, unless the Experiment says otherwise.'),
  sources: z.array(source).min(1).max(20),
  parameters: keyedList(parameter, 'name', 200).optional(),
  syncOptions: z.array(z.string()).max(20).optional().describe('Added to the Argo CD sync options.'),
  ignoreDifferences: z.array(opaque).max(50).optional().describe('Passed to Argo CD.'),
  observability: z
    .strictObject({
      podLabels: stringMap.optional().describe("Selects this Component's pods, for CPU and memory figures."),
      serviceMonitor: z.boolean().optional().describe('Accepted, and not acted on.'),
    })
    .optional(),
});

export const component = z.strictObject({
  apiVersion: z.literal(apiVersion),
  kind: z.literal('Component'),
  metadata,
  spec: componentSpec,
});

export type Source = z.infer<typeof source>;
export type ComponentSpec = z.infer<typeof componentSpec>;
export type Component = z.infer<typeof component>;
