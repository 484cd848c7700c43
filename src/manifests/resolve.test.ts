import { expect, test, vi } from 'vitest';
import type { ComponentSpec } from '../api/component.ts';
import { localDefaults, operatorConfig } from '../api/config/config.ts';
import { experimentSpec } from '../api/experiment/experiment.ts';
import { formatProblem } from '../api/problems.ts';
import { type Lookup, nothingOnHub, resolveExperiment } from './resolve.ts';

const at = (path: string): ComponentSpec => ({
  type: 'app',
  sources: [{ repoURL: 'https://git.example.com/a.git', path }],
});
const template = { entrypoint: 'a', templates: [{ name: 'a', container: { image: 'busybox', command: ['true'] } }] };

const hub: Lookup = {
  component: async (name) => (['web', 'database'].includes(name) ? at(`hub/${name}`) : undefined),
  template: async (name) => (name === 'smoke-test' ? { name, spec: template } : undefined),
  names: async (kind) => (kind === 'Component' ? ['web', 'database'] : ['smoke-test']),
};

function specOf(components: object[], more: object = {}, type = 'local') {
  return experimentSpec.parse({ targets: [{ name: 'app', cluster: { type }, components }], ...more });
}

async function problemsOf(spec: ReturnType<typeof specOf>, config = localDefaults()) {
  return (await resolveExperiment(spec, { lookup: hub, config })).problems.map(formatProblem);
}

test('the bundle wins over the hub and the hub over the catalogue, and only what was looked up is frozen', async () => {
  const catalog = { repoURL: 'https://git.example.com/catalog.git', targetRevision: 'v1' };
  const refs = [{ app: 'web' }, { app: 'database' }, { config: 'rules' }, { app: 'proxy', params: { a: '1' } }];
  const spec = specOf(refs, {
    bundle: { components: [{ name: 'web', spec: at('mine') }] },
    workflow: { template: 'smoke-test' },
  });
  const names = vi.fn(hub.names);
  expect(
    await resolveExperiment(spec, { lookup: { ...hub, names }, config: operatorConfig.parse({ catalog }) }),
  ).toEqual({
    problems: [],
    frozen: {
      components: [
        { name: 'database', spec: at('hub/database') },
        { name: 'rules', spec: { type: 'config', sources: [{ ...catalog, path: 'components/configs/rules' }] } },
        { name: 'proxy', spec: { type: 'app', sources: [{ ...catalog, path: 'components/apps/proxy', helm: {} }] } },
      ],
      workflowTemplates: [{ name: 'smoke-test', spec: template }],
    },
  });
  expect(names).not.toHaveBeenCalled();
});

test('a built-in template is frozen, and a bundled one is not', async () => {
  const options = { lookup: nothingOnHub, config: localDefaults() };
  const workflow = { template: 'noop' };
  expect((await resolveExperiment(specOf([], { workflow }), options)).frozen.workflowTemplates).toHaveLength(1);
  const bundle = { workflowTemplates: [{ name: 'noop', spec: template }] };
  expect((await resolveExperiment(specOf([], { workflow, bundle }), options)).frozen).toEqual({});
});

test('every problem is reported at once, with similar names from the hub', async () => {
  const spec = specOf([{ app: 'databse' }, { app: 'mine' }], {
    ttl: '366d',
    timeouts: { deploy: '0s' },
    tutorial: { services: [{ name: 'ui', service: 'ui', target: 'ap' }] },
    workflow: { template: 'smoke-tset' },
    bundle: { components: [{ name: 'mine', spec: { sources: [{ path: './web' }] } }] },
  });
  expect(await problemsOf(spec)).toEqual([
    'spec.timeouts.deploy: the deploy timeout must be longer than 0s',
    'spec.ttl: the TTL may be at most 365 days, not 366d',
    'spec.tutorial.services[0].target: "ap" is not a target. Did you mean "app"?',
    'spec.targets[0].components[0].app: there is no Component "databse". Did you mean "database"?',
    expect.stringMatching(/^Component mine, spec.sources\[0\]: the hub cannot read the local folder/),
    expect.stringMatching(/^spec.workflow.template: .* Did you mean "smoke-test"\?$/),
  ]);
});

test('petri.local images are refused wherever they cannot be had', async () => {
  const source = { ...at('a').sources[0], helm: { values: { image: '$(params.image)' } } };
  const components = [
    { name: 'a', spec: { sources: [source], parameters: [{ name: 'image', default: 'petri.local/nginx' }] } },
  ];
  const on = (type: string, params = {}) => specOf([{ app: 'a', params }], { bundle: { components } }, type);
  const shared = operatorConfig.parse({});
  for (const type of ['local', 'kind', 'hub']) expect(await problemsOf(on(type))).toEqual([]);
  expect(await problemsOf(on('gke'))).toEqual([expect.stringContaining('uses the image petri.local/nginx')]);
  expect(await problemsOf(on('hub'), shared)).toHaveLength(1);
  expect(await problemsOf(on('gke', { image: 'nginx:1.27' }))).toEqual([]);

  const spec = JSON.parse(JSON.stringify(template).replace('busybox', 'petri.local/busybox'));
  const workflow = specOf([], { workflow: { template: 'a' }, bundle: { workflowTemplates: [{ name: 'a', spec }] } });
  expect(await problemsOf(workflow, shared)).toEqual([expect.stringContaining('only the local hub can run')]);
});
