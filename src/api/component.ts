import * as z from 'zod';
import { dnsLabel, keyedList, metadata, opaque, stringMap } from './fields.ts';
import { apiVersion } from './names.ts';

const helm = z.strictObject({
  releaseName: z.string().max(253).optional().describe("The Component's name by default."),
  parameters: z
    .array(
      z.strictObject({
        name: z.string().min(1),
        value: z.string(),
        forceString: z.boolean().optional().describe('Keep a number or a boolean as text.'),
      }),
    )
    .max(500)
    .optional()
    .describe("As for `helm --set`. An experiment's `params` override them."),
  valuesFiles: z
    .array(z.string().min(1))
    .max(50)
    .optional()
    .describe('Paths within the chart, or `$ref/path` within another source.'),
  values: opaque.optional().describe('Inline values.'),
  skipCrds: z.boolean().optional().describe("Leave out the chart's `crds` folder."),
});

const patch = z.strictObject({
  target: z
    .strictObject({
      group: z.string().optional(),
      version: z.string().optional(),
      kind: z.string().optional(),
      name: z.string().optional(),
      namespace: z.string().optional(),
      labelSelector: z.string().optional(),
      annotationSelector: z.string().optional(),
    })
    .optional()
    .describe('The objects to patch.'),
  merge: opaque.optional().describe('A strategic merge patch. Set one of `merge`, `ops` and `patch`.'),
  ops: z.array(opaque).min(1).max(100).optional().describe('JSON Patch operations.'),
  patch: z.string().min(1).optional().describe('A patch as text, as Kustomize takes it. It cannot use parameters.'),
});

const kustomize = z.strictObject({
  namePrefix: z.string().optional(),
  nameSuffix: z.string().optional(),
  images: z.array(z.string().min(1)).max(50).optional().describe('Overrides such as `nginx=nginx:1.27`.'),
  replicas: z
    .array(z.strictObject({ name: z.string().min(1), count: z.string().min(1) }))
    .max(50)
    .optional(),
  commonLabels: stringMap.optional(),
  commonAnnotations: stringMap.optional(),
  components: z.array(z.string().min(1)).max(50).optional().describe('Kustomize components, relative to `path`.'),
  patches: z.array(patch).max(100).optional(),
});

const directory = z.strictObject({
  recurse: z.boolean().optional().describe('Read subfolders too.'),
  include: z.string().optional().describe('Only the files that match, such as `{web,db}.yaml`.'),
  exclude: z.string().optional().describe('Not the files that match.'),
});

export const source = z.strictObject({
  repoURL: z
    .string()
    .min(1)
    .max(2048)
    .optional()
    .describe(
      'A Git, Helm or OCI repository; `.` is the repository of this file. Without it, `path` is a folder beside this file.',
    ),
  targetRevision: z.string().max(253).optional().describe('A Git revision (`HEAD` by default) or a chart version.'),
  path: z.string().max(2048).optional().describe('A folder of plain manifests, a Kustomize overlay or a chart.'),
  chart: z.string().max(253).optional().describe("A chart's name in a Helm or OCI repository."),
  ref: z.string().max(63).optional().describe('Lends this repository to `valuesFiles` as `$ref`.'),
  helm: helm.optional().describe('Marks the source as a chart. `{}` is enough for it to receive parameters.'),
  kustomize: kustomize.optional().describe('Changes to a Kustomize overlay.'),
  directory: directory.optional().describe('Which files of a plain folder to deploy.'),
  substitutes: z
    .array(z.string())
    .max(200)
    .optional()
    .describe("The parameters that a snapshot's files use. The command line sets it."),
});

export const parameter = z.strictObject({
  name: z.string().min(1).max(253).describe('A Helm value, or the NAME in `$(params.NAME)`.'),
  type: z.enum(['string', 'int', 'number', 'bool']).optional().describe('Checks the value, and gives it that type.'),
  default: z.string().optional(),
  required: z.boolean().optional().describe('Every use must give a value, unless there is a default.'),
  description: z.string().optional(),
});

const image = z.strictObject({
  name: z
    .string()
    .max(255)
    .regex(/^[A-Za-z0-9][-\w./:]*$/, 'must be the name of an image, such as web or example.com/shop/web')
    .describe('The image that this one replaces in the sources. Without a tag, it stands for every tag.'),
  context: z.string().min(1).max(2048).optional().describe('The folder to build, relative to this file.'),
  dockerfile: z.string().min(1).max(2048).optional().describe('Relative to `context`; `Dockerfile` by default.'),
  target: z.string().min(1).max(253).optional().describe('The stage to build; the last by default.'),
  args: stringMap.optional().describe('Build arguments.'),
  archive: z
    .string()
    .min(1)
    .max(2048)
    .optional()
    .describe('Instead of `context`: a file from `docker save`, or an OCI archive.'),
  built: z.string().max(512).optional().describe('The built image, by digest. The command line sets it.'),
});

export const componentSpec = z.strictObject({
  type: z.enum(['app', 'workflow', 'config', 'testing']).default('app'),
  description: z.string().optional(),
  namespace: dnsLabel().optional().describe('Where it deploys, unless the Experiment says otherwise.'),
  sources: z.array(source).min(1).max(20),
  images: keyedList(image, 'name', 20).optional().describe('Images to build, for the sources to run.'),
  parameters: keyedList(parameter, 'name', 200).optional(),
  secretParameters: z
    .array(z.string().max(253))
    .max(500)
    .optional()
    .describe(
      'Parameters and Helm values to mask in results, besides those named like credentials. The command line adds those that a local folder puts into a Secret.',
    ),
  syncOptions: z.array(z.string()).max(20).optional().describe('Added to the Argo CD sync options.'),
  ignoreDifferences: z.array(opaque).max(50).optional().describe('Passed to Argo CD.'),
  observability: z
    .strictObject({
      podLabels: stringMap.optional().describe("Selects this Component's pods, for CPU and memory figures."),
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
export type ComponentImage = z.infer<typeof image>;
export type Parameter = z.infer<typeof parameter>;
export type ComponentSpec = z.infer<typeof componentSpec>;
export type Component = z.infer<typeof component>;
