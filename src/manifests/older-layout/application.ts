// An Argo CD Application, as a Component's spec.
import * as z from 'zod';
import type { Source } from '../../api/component.ts';
import type { Path } from '../../api/problems.ts';
import { withoutEmpty } from '../../delivery/kustomize.ts';
import { ManifestError } from '../../system/diagnostics.ts';
import { type Document, isRecord, readYaml, valueAt } from '../yaml/yaml.ts';
import { type Migration, note, parsed } from './migration.ts';

const text = z.union([z.string(), z.number(), z.boolean()]);

const argoSource = z.looseObject({
  repoURL: z.string().optional(),
  targetRevision: text.optional(),
  path: z.string().optional(),
  chart: z.string().optional(),
  ref: z.string().optional(),
  directory: z
    .looseObject({ recurse: z.boolean().optional(), include: z.string().optional(), exclude: z.string().optional() })
    .optional(),
  helm: z
    .looseObject({
      releaseName: z.string().optional(),
      valueFiles: z.array(z.string()).optional(),
      values: z.string().optional(),
      valuesObject: z.record(z.string(), z.unknown()).optional(),
      parameters: z
        .array(z.object({ name: z.string(), value: text.nullish(), forceString: z.boolean().optional() }))
        .optional(),
      skipCrds: z.boolean().optional(),
    })
    .optional(),
  kustomize: z.looseObject({}).optional(),
});

const application = z.object({
  metadata: z.object({ name: z.string(), labels: z.record(z.string(), text).nullish() }),
  spec: z.object({
    source: argoSource.optional(),
    sources: z.array(argoSource).optional(),
    destination: z
      .object({ name: z.string().optional(), server: z.string().optional(), namespace: z.string().optional() })
      .prefault({}),
    syncPolicy: z
      .object({
        automated: z.object({ selfHeal: z.boolean().optional() }).nullish(),
        syncOptions: z.array(z.string()).optional(),
      })
      .nullish(),
    ignoreDifferences: z.array(z.unknown()).optional(),
  }),
});

type ArgoSource = z.infer<typeof argoSource>;

export type Application = z.infer<typeof application> & {
  document: Document;
  sources: { source: ArgoSource; at: Path }[];
};

const kustomizeFields = [
  'namePrefix',
  'nameSuffix',
  'images',
  'replicas',
  'commonLabels',
  'commonAnnotations',
  'components',
  'patches',
];

export function readApplication(document: Document): Application {
  const read = parsed(document, application);
  const { source, sources } = read.spec;
  const all = sources?.length
    ? sources.map((each, index) => ({ source: each, at: ['spec', 'sources', index] }))
    : source && [{ source, at: ['spec', 'source'] }];
  if (!all) throw new ManifestError(document.locate(['spec']), 'this Application has no source');
  return { ...read, document, sources: all };
}

export function convertApplication(app: Application, migration: Migration): { sources: Source[] } {
  const syncOptions = app.spec.syncPolicy?.syncOptions?.filter(
    (option) => !/^(CreateNamespace|ServerSideApply)=true$/.test(option),
  );
  for (const path of [['project'], ['syncPolicy', 'retry'], ['syncPolicy', 'managedNamespaceMetadata']]) {
    const value = valueAt(app.document.value, ['spec', ...path]);
    if (value && value !== 'default')
      note(
        migration,
        app.document,
        ['spec', ...path],
        `dropped ${path.join('.')}: Petri writes each run's Applications and project`,
      );
  }
  const sources = app.sources.map(({ source, at }) => convertSource(app, source, at, migration));
  return { sources, ...withoutEmpty({ syncOptions, ignoreDifferences: app.spec.ignoreDifferences }) };
}

function convertSource(
  { document, metadata }: Application,
  source: ArgoSource,
  at: Path,
  migration: Migration,
): Source {
  const { repoURL, targetRevision, path, chart, ref, directory, helm, kustomize = {}, name: _, ...others } = source;
  const { recurse, include, exclude, ...otherDirectory } = directory ?? {};
  const { releaseName, valueFiles, values = '', valuesObject, parameters = [], skipCrds, ...otherHelm } = helm ?? {};
  if (others.plugin)
    throw new ManifestError(
      document.locate([...at, 'plugin']),
      'a Component cannot use a plugin. Render its manifests into a folder first.',
    );
  const unknown = [
    ...Object.keys(others).map((key) => [key]),
    ...Object.keys(otherDirectory).map((key) => ['directory', key]),
    ...Object.keys(otherHelm).map((key) => ['helm', key]),
    ...Object.keys(kustomize).flatMap((key) => (kustomizeFields.includes(key) ? [] : [['kustomize', key]])),
  ];
  for (const field of unknown)
    note(migration, document, [...at, ...field], `dropped ${field.join('.')}: a Component has no such field`);

  const inline = valuesObject ?? readYaml(`${document.locate(at).file} (helm.values)`, values).documents[0]?.value;
  const typed = (...field: Path): string => document.textAt([...at, ...field]) ?? '';
  const chartSettings = {
    // Argo CD named the release after the Application, and a chart names its objects after the release.
    releaseName: releaseName ?? metadata.name,
    valuesFiles: valueFiles,
    values: isRecord(inline) ? inline : undefined,
    parameters: parameters.map((each, index) => ({ ...each, value: typed('helm', 'parameters', index, 'value') })),
    skipCrds,
  };
  return withoutEmpty({
    repoURL,
    targetRevision: targetRevision === undefined ? '' : typed('targetRevision'),
    path,
    chart,
    ref,
    directory: withoutEmpty({ recurse, include, exclude }),
    helm: helm || chart ? withoutEmpty(chartSettings) : undefined,
    kustomize: Object.fromEntries(Object.entries(kustomize).filter(([key]) => kustomizeFields.includes(key))),
  });
}
