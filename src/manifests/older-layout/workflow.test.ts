import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  application,
  calls,
  keysOf,
  library,
  migrate,
  migrateWorkflow,
  page,
  repoURL,
  shell,
  step,
  wait,
  workflow,
} from '../../../test/support/older-layout.ts';
import { configMap, petriIn } from '../../../test/support/user-files.ts';

describe('no test is dropped', () => {
  test('a step that waits and then tests loses only its wait, at any depth', async () => {
    const outer = [
      { name: 'main', steps: [[step('inner')]] },
      { name: 'inner', steps: [[step('smoke')]] },
    ];
    const { code, spec } = await migrateWorkflow({ templates: [...outer, shell('smoke', `${wait} && ${page}`)] });
    expect(code).toBe(0);
    expect(spec('workflow.yaml').templates).toEqual([...outer, shell('smoke', page)]);
  });

  test('an exit handler that tests outlives a workflow that only waits, and loses only its cleanup', async () => {
    const templates = [shell('main', wait), shell('exit', `${page}\nkubectl delete application web`)];
    const { code, spec } = await migrateWorkflow({ onExit: 'exit', templates });
    expect(code).toBe(0);
    expect(spec('workflow.yaml')).toMatchObject({ onExit: 'exit', templates: [{}, shell('exit', `${page}\n`)] });
  });

  test.each([
    ['a deleted pod before a check', { onExit: 'exit' }, { name: 'exit', steps: [[step('kill')], [step('page')]] }],
    [
      'a template chosen at run time',
      { onExit: 'exit' },
      { name: 'exit', steps: [[{ name: 'a', template: '{{item}}', withItems: ['kill', 'page'] }]] },
    ],
  ])('%s is kept', async (_, more, exit) => {
    const templates = [shell('main', page), exit, shell('kill', 'kubectl delete pod -l app=web'), shell('page', page)];
    const { spec } = await migrateWorkflow({ ...more, templates });
    expect(spec('workflow.yaml').templates).toEqual(templates);
  });

  test.each([
    ['after a test', [[step('page')], [step('poll')]]],
    ['whose result is read', [[step('poll')], [step('page', { when: '{{steps.poll.outputs.result}} == ok' })]]],
  ])('a wait %s is refused by name, by every command', async (_, steps) => {
    const templates = [{ name: 'main', steps }, shell('page', page), shell('poll', `${wait}; echo ok`)];
    const { code, err, spec, root } = await migrateWorkflow({ templates });
    const refusal = {
      code: 2,
      err: expect.stringMatching(/experiment.yaml:\d+:\d+: the step "poll" uses an Application/),
    };
    expect({ code, err }).toEqual(refusal);
    expect(spec('workflow.yaml').templates).toEqual(templates);
    expect(await petriIn(root, ['plan', '@repo/experiments/demo'])).toMatchObject(refusal);
  });

  test('a second Workflow is refused, unless it only cleans up', async () => {
    const second = (line: string) =>
      migrateWorkflow(
        { templates: [shell('main', page)] },
        { 'workflow/b.yaml': workflow({ templates: [shell('main', line)] }) },
      );
    expect(await second(page)).toMatchObject({
      code: 2,
      err: expect.stringMatching(/b.yaml:2:1: a run has one workflow/),
    });
    expect(await second('kubectl delete application web')).toMatchObject({ code: 0 });
  });
});

describe('all that a folder uses is kept', () => {
  test('templates at any remove and in any folder, with their ConfigMaps, labels and numbers as written', async () => {
    const labels = { 'workflows.argoproj.io/configmap-type': 'Parameter' };
    const inputs = { parameters: [{ name: 'a', valueFrom: { configMapKeyRef: { name: 'settings', key: 'a' } } }] };
    const { code, err, read } = await migrateWorkflow(
      { templates: [calls('demo-1')] },
      {
        'workflow/one.yaml': [library('demo-1', { templates: [calls('two')] }), library('unused', { templates: [] })],
        'workflow/lib/two.yaml': library('two', { templates: [calls('three')] }),
        'shared/three.yaml': stringify(
          library('three', { templates: [{ ...shell('main', 'VERSION'), inputs }] }),
        ).replace('VERSION', '1.10'),
        'workflow/lib/settings.yaml': {
          ...configMap('settings', { a: 'b' }),
          metadata: { name: 'settings', namespace: 'argo', labels },
        },
      },
    );
    expect(err.match(/dropped .*?:/g)).toEqual(['dropped this WorkflowTemplate:']);
    expect(code).toBe(0);
    const written = read('workflow.yaml');
    expect(written.map(({ metadata }) => metadata.name)).toEqual(['demo-1-main', 'demo-1', 'two', 'three', 'settings']);
    expect(written[3].spec.templates[0].container.args).toEqual(['1.10']);
    expect(written[4].metadata).toEqual({ name: 'settings', labels });
  });

  test("the template of a workflowTemplateRef, with the Workflow's arguments over its own", async () => {
    const values = (...parameters: object[]) => ({ arguments: { parameters } });
    const base = { templates: [shell('main', page)], ...values({ name: 'a', value: '1' }, { name: 'b', value: '1' }) };
    const { code, spec } = await migrateWorkflow(
      { workflowTemplateRef: { name: 'base' }, ...values({ name: 'b', value: '2' }) },
      { 'workflow/base.yaml': library('base', base) },
    );
    expect(code).toBe(0);
    expect(spec('workflow.yaml')).toEqual({
      ...base,
      entrypoint: 'main',
      ...values({ name: 'a', value: '1' }, { name: 'b', value: '2' }),
    });
  });

  test('a Secret that the workflow mounts is deployed to the hub', async () => {
    const volumes = [{ name: 'v', secret: { secretName: 'login' } }];
    const { code, spec, read } = await migrateWorkflow(
      { volumes, templates: [shell('main', page)] },
      {
        'workflow/login.yaml': {
          apiVersion: 'v1',
          kind: 'Secret',
          metadata: { name: 'login' },
          stringData: { a: 'b' },
        },
      },
    );
    expect(code).toBe(0);
    expect(spec('experiment.yaml').targets[1]).toEqual({
      name: 'workflow',
      cluster: { type: 'hub' },
      components: [{ app: 'workflow-manifests' }],
    });
    expect(keysOf(read('components/workflow-manifests/source/objects.yaml'))).toEqual(['Secret login']);
  });

  test("a source's cluster.yaml, and the Kustomize components that an Application adds", async () => {
    const sources = [
      { repoURL, path: 'experiments/demo/target/db' },
      { repoURL, path: 'experiments/demo/target/web', kustomize: { components: ['../extra'] } },
    ];
    const { code, read } = await migrate({
      'target/argocd/app.yaml': application('web', {}, { sources }),
      'target/db/cluster.yaml': configMap('db'),
      'target/web/kustomization.yaml': { resources: [] },
      'target/extra/kustomization.yaml': { kind: 'Component', resources: ['a.yaml'] },
      'target/extra/a.yaml': configMap('extra'),
    });
    expect(code).toBe(0);
    expect(keysOf(read('components/web/source-1/cluster.yaml'))).toEqual(['ConfigMap db']);
    expect(keysOf(read('components/web/source-2/extra/a.yaml'))).toEqual(['ConfigMap extra']);
  });
});
