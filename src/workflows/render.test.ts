import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { experimentWith } from '../../test/support/result-samples.ts';
import { operatorConfig, type OperatorConfigInput } from '../api/config/config.ts';
import { ownerFor } from '../api/experiment/experiment.ts';
import { ownerOf, runNamespace } from '../api/names.ts';
import { renderWorkflow, workflowClusterRole } from './render.ts';
import { callsOf, templateSpec } from './template.ts';

const store = { endpoint: 'https://s3.example', bucket: 'runs' };
const workflowTemplates = parseAllDocuments(readFileSync('test/fixtures/workflows/features/templates.yaml', 'utf8'))
  .map((document) => document.toJS())
  .map(({ kind, metadata, spec }) => ({ name: metadata.name, clusterScope: kind.startsWith('Cluster'), spec }));
const features = { workflow: { template: 'features', params: { text: 'x' } }, bundle: { workflowTemplates } };

function render(spec: object, config: OperatorConfigInput = {}, names = ['app']) {
  const experiment = experimentWith(spec);
  const targets = names.map((name) => ({
    name,
    clusterName: `${name}-c`,
    endpoint: `${name}-e`,
    address: `${name}-a`,
    kubeconfigSecret: `${name}-k`,
    namespace: `${name}-n`,
  }));
  const rendered = renderWorkflow({ experiment, config: operatorConfig.parse(config), targets });
  const flat = templateSpec.parse(rendered.workflow.spec);
  const parameters = Object.fromEntries(flat.arguments!.parameters!.map(({ name, value }) => [name, value]));
  return { ...rendered, experiment, spec: flat, parameters };
}

test("everything is marked as the run's, in its own namespace, and a hub with no store needs two support objects", () => {
  const { support, workflow, experiment } = render({});
  expect(support.map(({ kind }) => kind)).toEqual(['ServiceAccount', 'RoleBinding']);
  for (const { metadata } of [...support, workflow]) {
    expect(ownerOf(metadata)).toEqual(ownerFor(experiment));
    expect(metadata.namespace).toBe(runNamespace(ownerFor(experiment)));
  }
});

test("target-* repeat the first target's parameters, unless a target has that name", () => {
  expect(render({}, {}, ['app', 'db']).parameters).toMatchObject({
    'experiment-name': 'trial',
    'db-name': 'db-c',
    'db-endpoint': 'db-e',
    'db-kubeconfig': 'db-k',
    'db-address': 'db-a',
    'db-namespace': 'db-n',
    'target-name': 'app-c',
  });
  expect(render({}, {}, ['app', 'target']).parameters['target-name']).toBe('target-c');
});

test('referenced templates are copied in, and every call finds its template', () => {
  const { spec, workflow } = render(features);
  const names = spec.templates.map(({ name }) => name);
  const called = spec.templates.flatMap((template) => callsOf(template)).map(({ site }) => site.template);
  expect(JSON.stringify(workflow)).not.toContain('templateRef');
  expect(called).toContainEqual(expect.stringMatching(/^shelf-\w{4}-measure$/));
  expect(names).toEqual(expect.arrayContaining(called));
  expect(new Set(names).size).toBe(names.length);
});

test('a template cannot choose its account, or have results deleted before they are collected', () => {
  const { spec, workflow, experiment } = render(features, { hub: { workflowsInstanceId: 'ours' } });
  expect(spec).toMatchObject({ serviceAccountName: 'petri-workflow', artifactGC: { strategy: 'Never' } });
  expect(JSON.stringify(spec)).not.toMatch(/somebody-else|ttlStrategy|podGC|OnWorkflowCompletion/);
  expect(workflow.metadata.labels).toMatchObject({ 'workflows.argoproj.io/controller-instanceid': 'ours' });
  expect(experiment.spec.bundle).toEqual({ workflowTemplates });
});

test("with a store, logs are archived and every key is under the run's UID", () => {
  const outputs = { artifacts: [{ name: 'a', path: '/a', s3: { key: 'mine.tgz' } }] };
  const bundle = { workflowTemplates: [{ name: 'w', spec: { entrypoint: 'm', templates: [{ name: 'm', outputs }] } }] };
  const { support, spec, experiment } = render({ workflow: { template: 'w' }, bundle }, { store });
  const prefix = `artifacts/${experiment.metadata.uid}/`;
  expect(JSON.parse((support.at(-1)!.data as { repository: string }).repository)).toMatchObject({
    archiveLogs: true,
    s3: { endpoint: 's3.example', insecure: false, keyFormat: `${prefix}{{pod.name}}` },
  });
  expect(spec.templates[0]!.outputs!.artifacts![0]!.s3).toEqual({ key: `${prefix}keys/mine.tgz` });
});

test("the built-ins use the lab's images, public ones or the admin's", () => {
  const imageOf = (images: object) =>
    render({ workflow: { template: 'k6-http' } }, { images }).spec.templates[0]!.container;
  expect(imageOf({ local: true })).toMatchObject({ image: 'petri.local/k6', imagePullPolicy: 'IfNotPresent' });
  expect(imageOf({})).toMatchObject({ image: 'grafana/k6:1.2.3' });
  expect(imageOf({ local: true, k6: 'mirror/k6:1' })).toMatchObject({ image: 'mirror/k6:1' });
});

test("a workflow's role cannot write Workflows, accounts or roles", () => {
  const rules = workflowClusterRole().rules as { resources: string[] }[];
  const resources = rules
    .filter(({ verbs }) => verbs.includes('patch') || verbs.includes('create'))
    .flatMap((rule) => rule.resources);
  expect(resources).toContain('workflowtaskresults');
  expect(resources.filter((name) => /^(workflows|serviceaccounts|.*roles?|.*bindings|\*)/.test(name))).toEqual([]);
});
