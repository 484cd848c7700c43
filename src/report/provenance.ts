// What a run was made of: shown for one run, and compared between several.
import { stringify } from 'yaml';
import { describeRevision, type Revision } from '../api/revision.ts';
import type { Result, TargetRecord } from '../results/format.ts';
import { formatValue } from './figures.ts';
import { aside, definitions, folded, type Section } from './html/page.ts';
import { type Content, html, type Markup } from './markup.ts';

type Source = TargetRecord['components'][number]['sources'][number];

/** Rounded, also because two machines of one type differ by a few kibibytes. */
function memoryText(quantity: string): string {
  return /^\d+Ki$/.test(quantity) ? formatValue(Number.parseInt(quantity) * 1024, 'bytes') : quantity;
}

/** Like nodes are counted, since their names differ from run to run. */
function nodeShape({ nodes }: TargetRecord): string {
  const shapes = nodes.map(({ machineType, cpu, memory, architecture, os }) =>
    [machineType, cpu && `${cpu} CPU`, memory && memoryText(memory), architecture, os].filter(Boolean).join(', '),
  );
  const count = (shape: string): number => shapes.filter((each) => each === shape).length;
  return [...new Set(shapes)]
    .sort()
    .map((shape) => `${count(shape)} × ${shape || 'node'}`)
    .join('; ');
}

function placeOf({ repoURL, chart, path }: Source): string {
  return [repoURL, chart ?? path].filter(Boolean).join(' ');
}

function images(list: TargetRecord['images']): Content {
  return list.map(
    ({ image, digest }) => html`<div>${image}${aside(html`<code>${digest ?? 'no digest'}</code>`)}</div>`,
  );
}

export function targetFacts(target: TargetRecord, remark = ''): Markup {
  const source = (each: Source): Content =>
    aside(html`${placeOf(each)} at <code>${each.revision ?? `${each.targetRevision ?? 'HEAD'} (not resolved)`}</code>`);
  const components = target.components.map(
    ({ name, namespace, health, sources }) =>
      html`<div><b>${name}</b> in ${namespace}${health && `, ${health}`}${sources.map(source)}</div>`,
  );
  return html`<h3>Target ${target.name}${remark}</h3>
    ${definitions([
      ['Cluster', [target.type, target.clusterName].filter(Boolean).join(', ')],
      ['Kubernetes', target.kubernetesVersion],
      ['Nodes', nodeShape(target)],
      ['Components', components],
      ['Images', images(target.images)],
    ])}`;
}

export function manifestText(manifest: unknown): Markup {
  const text = stringify(manifest, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
  const most = 200_000;
  const shown = text.length > most ? `${text.slice(0, most)}\n# Cut here. The saved result has the rest.` : text;
  return folded('Resolved manifest', html`<pre>${shown}</pre>`);
}

/** Rows for `definitions`. */
export function revisionFacts({ commit, branch, dirty, against, sources = [], images: built = [] }: Revision = {}): [
  string,
  Content,
][] {
  const withCode = (text: string, code: string): Markup => html`<div>${text}${aside(html`<code>${code}</code>`)}</div>`;
  return [
    [
      'Commit',
      commit && html`<code>${commit}</code>${branch && ` on ${branch}`}${dirty && ', with uncommitted changes'}`,
    ],
    ['Against', against && withCode(against.name, against.commit)],
    ['Other revisions', sources.map((each) => withCode(`${each.component} from ${each.targetRevision}`, each.commit))],
    ['Built images', built.map(({ name, digest }) => withCode(name, digest))],
  ];
}

export function provenanceSection({ uid, revision, workflow, cost, resultsURL, targets, manifest }: Result): Section {
  return {
    title: 'Provenance',
    body: [
      definitions([
        ['Run', html`<code>${uid}</code>`],
        ...revisionFacts(revision),
        ['Workflow', workflow && [workflow.template ?? workflow.name, workflow.phase && `, ${workflow.phase}`]],
        ['Step images', images(workflow?.images ?? [])],
        ['Estimated cost', cost?.total !== undefined && `${cost.total.toFixed(2)} ${cost.currency}`],
        ['Stored at', resultsURL && html`<code>${resultsURL}</code>`],
      ]),
      targets.map((target) => targetFacts(target)),
      manifestText(manifest),
    ],
  };
}

/** Each leaf under its path. A list's items go by name where they have one, so that order does not matter. */
function leaves(value: unknown, path: string): [string, string][] {
  if (typeof value !== 'object' || value === null) return [[path, String(value)]];
  return Object.entries(value).flatMap(([key, item]: [string, unknown]) => {
    if (!Array.isArray(value)) return leaves(item, `${path}.${key}`);
    const { name, app, config, workflow, ...rest } = Object(item) as Record<string, unknown>;
    const names = [name, app, config, workflow].filter((each) => each !== undefined);
    return names.length === 1 && typeof names[0] === 'string'
      ? leaves(Object.keys(rest).length ? rest : 'present', `${path}[${names[0]}]`)
      : leaves(item, `${path}[${key}]`);
  });
}

/** These say nothing about what was measured, or differ between any two trials. */
const incidental = /^spec\.(title|description|tags|ttl|ttlDays|budget|keepOnFailure|timeouts)\b|\.borrowFrom$/;

function factsOf({ petriVersion, revision, targets, workflow, manifest }: Result): Map<string, string> {
  const digests = (owner: string, list: TargetRecord['images']): [string, string | undefined][] =>
    list.map(({ image, digest }) => [`${owner} image ${image}`, digest ?? 'no digest']);
  const facts: [string, string | undefined][] = [
    ['Petri', petriVersion],
    ['Commit', describeRevision(revision)],
    ...targets.flatMap((target): [string, string | undefined][] => [
      [`${target.name} cluster`, target.type],
      [`${target.name} Kubernetes`, target.kubernetesVersion],
      [`${target.name} nodes`, nodeShape(target)],
      ...target.components.map(({ name, sources }): [string, string] => [
        `${target.name}/${name} revision`,
        sources.map((source) => source.revision ?? 'not resolved').join(', '),
      ]),
      ...digests(target.name, target.images),
    ]),
    ...digests('workflow', workflow?.images ?? []),
    ...leaves(manifest.spec ?? {}, 'spec').filter(([path]) => !incidental.test(path)),
  ];
  return new Map(facts.flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

/** For each group, in order, the distinct values among its runs. More than one means that the group is mixed. */
export type Difference = { fact: string; values: string[][] };

/** The facts on which the runs do not all agree, whether between groups or within one. */
export function provenanceDifferences(groups: Result[][]): Difference[] {
  const facts = groups.map((runs) => runs.map(factsOf));
  const names = new Set(facts.flat().flatMap((run) => [...run.keys()]));
  return [...names]
    .map((fact) => ({ fact, values: facts.map((runs) => [...new Set(runs.map((run) => run.get(fact) ?? 'none'))]) }))
    .filter(({ values }) => new Set(values.flat()).size > 1);
}
