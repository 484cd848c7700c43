// What is wrong with a Component by itself, whoever uses it. Mostly: what Argo CD would refuse, minutes later.
import { posix } from 'node:path';
import type { ComponentSpec, Source } from '../api/component.ts';
import { didYouMean, type Path, type Problem } from '../api/problems.ts';
import { optionName } from './deliveries.ts';
import { isChart, placedNames, typeMismatch } from './parameters.ts';
import { malformedIn, placeholdersIn, placeholderStart } from './placeholders.ts';
import { refOf, withImpliedRef } from './sources.ts';

const syncOptionNames = [
  'ApplyOutOfSyncOnly',
  'ClientSideApplyMigration',
  'CreateNamespace',
  'Delete',
  'FailOnSharedResource',
  'Force',
  'Prune',
  'PruneLast',
  'PrunePropagationPolicy',
  'Replace',
  'RespectIgnoreDifferences',
  'ServerSideApply',
  'SkipDryRunOnMissingResource',
  'Validate',
];

/** Each is false, or a message with the field that it is about. */
type Finding = false | '' | undefined | [message: string, ...field: Path];

function found(path: Path, findings: Finding[], warning?: true): Problem[] {
  return findings.flatMap((finding) =>
    finding ? [{ message: finding[0], path: [...path, ...finding.slice(1)], ...(warning && { warning }) }] : [],
  );
}

function locationFindings({ repoURL, targetRevision, path, chart, ref }: Source): Finding[] {
  if (repoURL === undefined)
    return [
      chart ? ['a chart needs the repoURL of its repository; for a chart in a folder, use path', 'chart'] : undefined,
      !chart && !path && ['a source needs a repoURL, or the path of a folder beside this file'],
      !chart &&
        targetRevision && ['targetRevision needs a repoURL: a local folder is taken as it is', 'targetRevision'],
    ];
  const isArtifact = repoURL.startsWith('oci://');
  return [
    /^https?:\/\/[^/@]*:[^/@]*@/.test(repoURL) && [
      "a password in repoURL would show in status and results; give it to Argo CD as a repository's credentials",
      'repoURL',
    ],
    /^\.\.?(\/|$)/.test(repoURL) && [
      'only the command line can read a repository on this machine, and only a folder of it',
      'repoURL',
    ],
    chart && path && ['set chart (in a Helm or OCI repository) or path (in a Git repository), not both', 'chart'],
    !chart && !path && !ref && !isArtifact && ['a source needs a path or a chart; "." is the root of the repository'],
    (chart || isArtifact) &&
      (!targetRevision || targetRevision === 'HEAD') && ['a chart needs its version in targetRevision'],
    chart && ref && ['a chart cannot lend files: only a Git source may have a ref', 'ref'],
    path &&
      /^(\/|\.\.(\/|$))/.test(posix.normalize(path)) && [`"${path}" must be a path within the repository`, 'path'],
  ];
}

function toolFindings(source: Source): Finding[] {
  const tools = [isChart(source) && 'helm', source.kustomize && 'kustomize', source.directory && 'directory'];
  const [first, second] = tools.filter((tool) => typeof tool === 'string');
  return [
    second && [`Argo CD renders a source in one way only, and this one has both ${first} and ${second}`, second],
    first && source.substitutes?.length ? [`a source with substitutes cannot have ${first}`, 'substitutes'] : undefined,
    ...(source.kustomize?.patches ?? []).flatMap(({ target, merge, ops, patch }, index): Finding[] => {
      const at = ['kustomize', 'patches', index];
      return [
        [merge, ops, patch].filter(Boolean).length !== 1 && ['set exactly one of merge, ops and patch', ...at],
        ops && !target && ['ops need a target, such as {kind: Deployment, name: web}', ...at],
        merge && !target && !merge.kind && ['a merge patch needs a target, or its own kind and name', ...at],
        patch?.includes(placeholderStart) && [
          'a value could break the quoting of a patch given as text; write it under merge or ops to use parameters',
          ...at,
          'patch',
        ],
      ];
    }),
  ];
}

function refFindings(source: Source, sources: Source[]): Finding[] {
  const { ref, helm } = source;
  const lenders = new Map(sources.flatMap((each) => (each.ref ? [[each.ref, each] as const] : [])));
  const files = (helm?.valuesFiles ?? []).map((file, index): Finding => {
    const at = ['helm', 'valuesFiles', index];
    const name = refOf(file);
    if (name === undefined) return undefined;
    const lender = lenders.get(name);
    if (!lender) return [`no source of this Component has "ref: ${name}".${didYouMean(name, lenders.keys())}`, ...at];
    const repository = ({ repoURL }: Source): string | undefined => repoURL?.toLowerCase().replace(/(\.git)?\/?$/, '');
    const clashes =
      !source.chart &&
      repository(lender) === repository(source) &&
      (lender.targetRevision || 'HEAD') !== (source.targetRevision || 'HEAD');
    return clashes && ["values from the chart's own repository must come from the same targetRevision", ...at];
  });
  return [
    ref !== undefined && !/^[\w-]+$/.test(ref) && ['a ref is letters, digits, "_" and "-"', 'ref'],
    ref && lenders.get(ref) !== source && [`two sources have "ref: ${ref}"`, 'ref'],
    ...files,
  ];
}

function doubts({ repoURL = '', path = '', targetRevision = '', helm }: Source): Finding[] {
  const isChartRepository = /^https?:\/\/(charts\.|helm\.|[^/]+\.github\.io\/)/.test(repoURL);
  return [
    helm &&
      path &&
      isChartRepository &&
      /^v?[0-9]/.test(targetRevision) && [
        `${repoURL} looks like a Helm repository, which Argo CD would try to clone. Did you mean "chart: ${path}"?`,
        'path',
      ],
  ];
}

function syncOptionFinding(option: string, index: number): Finding {
  const name = optionName(option);
  if (!/^\w+=\w+$/.test(option)) return [`a sync option is Name=value, such as Replace=true, not "${option}"`, index];
  const near = syncOptionNames.includes(name) ? '' : didYouMean(name, syncOptionNames);
  return near && [`Argo CD has no sync option "${name}".${near}`, index];
}

/** Placeholders are filled in the values of a source's fields, and nowhere else in a Component. */
function placeholderFindings(spec: ComponentSpec): Finding[] {
  const names = new Set([...placedNames(spec), ...(spec.parameters ?? []).map(({ name }) => name)]);
  const unfilled = (text: string, path: Path, where: string): Finding => {
    const [first] = placeholdersIn(text);
    return first && [`${placeholderStart}${first.name}) would not be filled in ${where}`, ...path];
  };
  function visit(data: unknown, path: Path): Finding[] {
    if (typeof data === 'object' && data)
      return Object.entries(data).flatMap(([key, item]) => {
        const at = [...path, Array.isArray(data) ? Number(key) : key];
        return [unfilled(key, at, 'a key'), ...visit(item, at)];
      });
    if (typeof data !== 'string') return [];
    if (path[0] !== 'sources') return [unfilled(data, path, String(path[0]))];
    if (path[3] === 'parameters' && path[5] === 'name') return [unfilled(data, path, "a Helm parameter's name")];
    const malformed = malformedIn(data, names);
    return [malformed && [malformed.message, ...path]];
  }
  const { sources, ignoreDifferences, observability, parameters = [] } = spec;
  return [
    ...visit({ sources, ignoreDifferences, observability }, []),
    ...parameters.map(
      ({ default: text = '' }, index) =>
        placeholdersIn(text).some(({ name }) => names.has(name)) &&
        unfilled(text, ['parameters', index, 'default'], "another parameter's default"),
    ),
  ];
}

export function componentProblems(name: string, spec: ComponentSpec): Problem[] {
  const sources = withImpliedRef(spec.sources);
  return [
    ...sources.flatMap((source, index) => {
      const path = ['spec', 'sources', index];
      return [
        ...found(path, [...locationFindings(source), ...toolFindings(source), ...refFindings(source, sources)]),
        ...found(path, doubts(source), true),
      ];
    }),
    ...found(
      ['spec'],
      [
        sources.every(({ ref, repoURL, path, chart }) => ref && repoURL && !path && !chart) && [
          'every source only lends files, so the Component would deploy nothing',
          'sources',
        ],
        ...(spec.images ?? []).map(
          ({ built }, index): Finding =>
            !built && [
              'only the command line builds images. Keep this Component in a file, and use petri run',
              'images',
              index,
            ],
        ),
        ...(spec.parameters ?? []).map((parameter, index): Finding => {
          const mismatch = typeMismatch(parameter, parameter.default);
          return mismatch && [mismatch, 'parameters', index, 'default'];
        }),
        ...(spec.ignoreDifferences ?? []).map(
          ({ kind }, index): Finding =>
            typeof kind !== 'string' && ['name the kind whose differences to ignore', 'ignoreDifferences', index],
        ),
      ],
    ),
    ...found(['spec'], placeholderFindings(spec)),
    ...found(['spec', 'syncOptions'], (spec.syncOptions ?? []).map(syncOptionFinding)),
  ].map((problem) => ({ ...problem, within: { kind: 'Component', name } }));
}
