import { describe, expect, test } from 'vitest';
import { componentSpec } from '../api/component.ts';
import { formatProblem } from '../api/problems.ts';
import type { ComponentRef, Target } from '../api/experiment/target.ts';
import { componentProblems } from './component-checks.ts';
import { deliveriesOf } from './deliveries.ts';
import { targetProblems } from './target-checks.ts';

const git = { repoURL: 'https://git.example.com/a.git', path: 'web' };
const chart = { repoURL: 'https://charts.example.com', chart: 'web', targetRevision: '1.0.0' };

function setting(specs: Record<string, object>, refs: ComponentRef[]) {
  const target: Target = { name: 'app', cluster: { type: 'local' }, selfHeal: true, components: refs };
  return [target, Object.entries(specs).map(([name, spec]) => ({ name, spec: componentSpec.parse(spec) }))] as const;
}

const sources = (spec: object, params?: Record<string, string>) =>
  deliveriesOf(...setting({ web: spec }, [{ app: 'web', params }]))[0]!.sources;

const problems = (specs: Record<string, object>, refs: ComponentRef[]) =>
  targetProblems(...setting(specs, refs), []).map(
    (problem) => `${problem.warning ? 'warning ' : ''}${formatProblem(problem)}`,
  );

test('each namespace gets one Application, the default one first', () => {
  const specs = {
    a: { namespace: 'own', sources: [git, chart], observability: { podLabels: { app: 'a' } } },
    b: { sources: [git], syncOptions: ['ServerSideApply=false', 'Replace=true'], ignoreDifferences: [{ kind: 'Job' }] },
  };
  const refs = [{ app: 'a' }, { config: 'b', namespace: 'own' }, { app: 'a', namespace: 'default' }];
  expect(deliveriesOf(...setting(specs, refs))).toMatchObject([
    { namespace: undefined, syncOptions: ['CreateNamespace=true', 'ServerSideApply=true'], ignoreDifferences: [] },
    {
      namespace: 'own',
      components: [
        { name: 'a', sources: [0, 1], podLabels: { app: 'a' } },
        { name: 'b', sources: [2] },
      ],
      syncOptions: ['CreateNamespace=true', 'ServerSideApply=false', 'Replace=true'],
      ignoreDifferences: [{ kind: 'Job' }],
    },
  ]);
});

test('a source has the form that Argo CD echoes', () => {
  const written = [
    { ...git, directory: { recurse: false } },
    { ...git, directory: { include: 'a.yaml' } },
    { ...git, kustomize: { images: [] } },
    { ...chart, helm: { parameters: [{ name: 'a', value: '', forceString: false }], values: {}, valuesFiles: [] } },
    { ...chart, repoURL: 'oci://registry.example.com/charts' },
    { repoURL: 'oci://registry.example.com/charts/web', targetRevision: '1.0.0' },
  ];
  const head = { ...git, targetRevision: 'HEAD' };
  expect(sources({ sources: written })).toStrictEqual([
    head,
    { ...head, directory: { include: 'a.yaml' } },
    head,
    { ...chart, helm: { releaseName: 'web', parameters: [{ name: 'a' }] } },
    { ...chart, repoURL: 'registry.example.com/charts', helm: { releaseName: 'web-2' } },
    { repoURL: 'oci://registry.example.com/charts/web', targetRevision: '1.0.0', path: '.' },
  ]);
});

test('the order of keys, which the API server does not keep, changes nothing', () => {
  const spec = (merge: object) => ({ sources: [chart, { ...git, kustomize: { patches: [{ target: {}, merge }] } }] });
  expect(sources(spec({ b: 1, a: 2 }), { b: '1', a: '2' })).toEqual(sources(spec({ a: 2, b: 1 }), { a: '2', b: '1' }));
});

test('two Components that both use $values get refs of their own', () => {
  const spec = {
    sources: [
      { ...chart, helm: { valuesFiles: ['$values/a.yaml'] } },
      { repoURL: git.repoURL, ref: 'values' },
    ],
  };
  const [delivery] = deliveriesOf(...setting({ a: spec, b: spec }, [{ app: 'a' }, { app: 'b' }]));
  expect(delivery!.sources.map(({ ref, helm }) => ref ?? helm?.valueFiles?.[0])).toEqual([
    '$values/a.yaml',
    'values',
    '$values-2/a.yaml',
    'values-2',
  ]);
});

test('$values means the only Git source, whose folder of values is then not deployed', () => {
  const [, lender] = sources({ sources: [{ ...chart, helm: { valuesFiles: ['$values/web/values.yaml'] } }, git] });
  expect(lender).toEqual({ repoURL: git.repoURL, targetRevision: 'HEAD', ref: 'values' });
});

describe('Helm parameters', () => {
  const parameters = (spec: object, params: Record<string, string>) =>
    sources({ sources: [chart], ...spec }, params)[0]!.helm!.parameters;

  test.each([
    ['4651090', '4651090'],
    ['1.10', '1.10'],
    ['true', 'true'],
    ['a,b', 'a\\,b'],
    ['$HOME', '$$HOME'],
    ['{a,b}', '\\{a\\,b}'],
    ['a\\', 'a\\\\'],
  ])('%s stays text', (text, value) => {
    expect(parameters({}, { a: text })).toEqual([{ name: 'a', value, forceString: true }]);
  });

  test('have the type that the Component declares or shows, and an untyped false is false', () => {
    const spec = {
      sources: [
        {
          ...chart,
          helm: {
            parameters: [
              { name: 'shown', value: '1' },
              { name: 'forced', value: '1', forceString: true },
            ],
          },
        },
      ],
      parameters: [
        { name: 'count', type: 'int' },
        { name: 'word', type: 'string' },
      ],
    };
    const given = { shown: '2', forced: '2', count: '3', word: 'false', enabled: 'false' };
    expect(
      parameters(spec, given)!
        .filter(({ forceString }) => !forceString)
        .map(({ name }) => name),
    ).toEqual(['shown', 'count', 'enabled']);
  });

  test("come from the experiment, else the source, else the declaration's default", () => {
    const spec = {
      sources: [{ ...chart, helm: { parameters: ['a', 'b'].map((name) => ({ name, value: 'source' })) } }],
      parameters: ['a', 'b', 'c'].map((name) => ({ name, default: 'default' })),
    };
    expect(parameters(spec, { a: 'given' })!.map(({ value }) => value)).toEqual(['given', 'source', 'default']);
  });

  test("keep Argo CD's own variables and lists where a Component writes them", () => {
    const own = [{ name: 'a', value: '{$ARGOCD_APP_NAME,$HOME,$(params.x)}', forceString: false }];
    expect(parameters({ sources: [{ ...chart, helm: { parameters: own } }] }, { x: '1,2' })).toEqual([
      { name: 'a', value: '{$ARGOCD_APP_NAME,$$HOME,1\\,2}' },
    ]);
  });

  test('of type number are numbers in inline values', () => {
    const spec = {
      sources: [{ ...chart, helm: { values: { rate: '$(params.rate)' } } }],
      parameters: [{ name: 'rate', type: 'number' }],
    };
    expect(sources(spec, { rate: '0.5' })[0]!.helm).toEqual({ releaseName: 'web', valuesObject: { rate: 0.5 } });
  });
});

test("a placeholder fills a source's fields, and is then not passed to the chart as well", () => {
  const helm = {
    releaseName: 'r-$(params.size)',
    values: { tag: '$(params.version)', note: '$$(params.size) ${HOME}' },
  };
  const spec = { sources: [{ ...chart, targetRevision: '$(params.version)', helm }] };
  expect(sources(spec, { version: '1.10', size: 's' })).toEqual([
    {
      ...chart,
      targetRevision: '1.10',
      helm: { releaseName: 'r-s', valuesObject: { tag: '1.10', note: '$(params.size) ${HOME}' } },
    },
  ]);
});

test('a patch gets a number where the field may be one, and text that the kubelet leaves alone elsewhere', () => {
  const container = '/spec/template/spec/containers/0';
  const ops = [
    { op: 'add', path: '/spec/replicas', value: '$(params.n)' },
    { op: 'add', path: `${container}/env/-`, value: { name: 'N', value: '$(params.n)' } },
    { op: 'add', path: `${container}/args/-`, value: '$(params.text)' },
    { op: 'add', path: '/metadata/annotations/a', value: '$(params.text)' },
  ];
  const [source] = sources(
    { sources: [{ ...git, kustomize: { patches: [{ target: { kind: 'Deployment' }, ops }] } }] },
    { n: '3', text: '"$(A)' },
  );
  const filled = JSON.parse(source!.kustomize!.patches![0]!.patch!) as { value: unknown }[];
  expect(filled.map(({ value }) => value)).toEqual([3, { name: 'N', value: '3' }, '"$$(A)', '"$(A)']);
});

describe('a use of a Component is refused', () => {
  const declared = { sources: [chart], parameters: [{ name: 'replicas', type: 'int', required: true }] };

  test.each<[string, object, Record<string, string>, RegExp]>([
    ['without a required parameter', declared, {}, /needs a value for parameter "replicas"/],
    [
      'with a value of the wrong type',
      declared,
      { replicas: '1.5' },
      /params.replicas: .* must be a whole number, not "1.5"/,
    ],
    ['with a parameter that reaches nothing', { sources: [git] }, { a: '1' }, /"a" would reach nothing/],
    ['with a name that Helm would split', { sources: [chart] }, { 'a=1,b': '1' }, /is not the name of a Helm value/],
    [
      'with a placeholder that has no value',
      { sources: [{ ...git, path: '$(params.dir)' }] },
      {},
      /needs a value for parameter "dir"/,
    ],
    [
      'with a release name that Helm refuses',
      { sources: [{ ...chart, helm: { releaseName: '$(params.a)' } }] },
      { a: 'A' },
      /release name "A"/,
    ],
    [
      'with a count that is no number',
      { sources: [{ ...git, kustomize: { replicas: [{ name: 'w', count: '$(params.a)' }] } }] },
      { a: 'x' },
      /whole number, not "x"/,
    ],
  ])('%s', (_, spec, params, message) => {
    expect(problems({ web: spec }, [{ app: 'web', params }])).toEqual([expect.stringMatching(message)]);
  });

  test('if it shares a release, its objects or a sync option with another', () => {
    const specs = {
      a: { sources: [chart], syncOptions: ['Replace=true'] },
      b: { sources: [{ ...chart, chart: 'other', helm: { releaseName: 'a' } }], syncOptions: ['Replace=false'] },
      c: { sources: [git] },
    };
    expect(
      problems(specs, [{ app: 'a' }, { app: 'b' }, { app: 'c' }, { app: 'c' }, { app: 'c', namespace: 'other' }]),
    ).toEqual([
      expect.stringMatching(/^components\[1\]: the Helm release "a" is already used by Component "a"/),
      expect.stringMatching(/^components\[1\]: .* sets Replace=false and "a" sets Replace=true/),
      expect.stringMatching(/^components\[3\]: .* the same objects twice/),
    ]);
  });

  test('but a near miss of a declared name, which a chart may well have, is a warning', () => {
    expect(problems({ web: declared }, [{ app: 'web', params: { replicas: '1', replica: '2' } }])).toEqual([
      expect.stringMatching(/^warning .* Did you mean "replicas"\?/),
    ]);
  });
});

test.each<[RegExp, object[], object?]>([
  [/sources\[0\].chart: set chart .* or path/, [{ ...chart, path: 'a' }]],
  [/needs a path or a chart/, [{ repoURL: git.repoURL }]],
  [/needs its version/, [{ ...chart, targetRevision: 'HEAD' }]],
  [/a chart needs the repoURL/, [{ chart: 'a' }]],
  [/a chart cannot lend files/, [{ ...chart, ref: 'a' }]],
  [/a password in repoURL/, [{ ...git, repoURL: 'https://me:word@git.example.com/a.git' }]],
  [/within the repository/, [{ ...git, path: 'a/../../b' }]],
  [/both helm and kustomize/, [{ ...git, helm: {}, kustomize: {} }]],
  [/ops need a target/, [{ ...git, kustomize: { patches: [{ ops: [{}] }] } }]],
  [/write it under merge or ops/, [{ ...git, kustomize: { patches: [{ patch: 'a: $(params.a)' }] } }]],
  [
    /has "ref: vals". Did you mean "val"/,
    [
      { ...chart, helm: { valuesFiles: ['$vals/a'] } },
      { ...git, ref: 'val' },
    ],
  ],
  [
    /two sources have "ref: a"/,
    [
      { ...git, ref: 'a' },
      { ...git, ref: 'a' },
    ],
  ],
  [
    /the same targetRevision/,
    [
      { ...git, helm: { valuesFiles: ['$a/b'] } },
      { repoURL: git.repoURL, targetRevision: 'v1', ref: 'a' },
    ],
  ],
  [/would deploy nothing/, [{ repoURL: git.repoURL, ref: 'a' }]],
  [/Did you mean "Replace"/, [git], { syncOptions: ['Replce=true'] }],
  [/parameters\[0\].default: .* true or false/, [git], { parameters: [{ name: 'a', type: 'bool', default: 'yes' }] }],
])('a Component is refused with %s', (message, written, more) => {
  const found = componentProblems('web', componentSpec.parse({ sources: written, ...more }));
  expect(found.map(formatProblem)).toEqual([expect.stringMatching(message)]);
});
