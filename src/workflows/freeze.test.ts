import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { experimentWith } from '../../test/support/result-samples.ts';
import type { BundledTemplate } from '../api/experiment/bundle.ts';
import { operatorConfig } from '../api/config/config.ts';
import { formatProblem } from '../api/problems.ts';
import { freezeTemplates } from './freeze.ts';
import { lookUp } from './template.ts';

const config = operatorConfig.parse({});
const leaf = '{name: leaf, container: {image: x}, outputs: {parameters: [{name: out}]}}';

function library(name: string, templates: string, more: object = {}): BundledTemplate {
  return { name, spec: { entrypoint: 'main', templates: parse(`[${templates}]`), ...more } };
}

function freeze(onHub: BundledTemplate[], workflow: object = { template: 'flow' }, more: object = {}) {
  const find = async (name: string, clusterScope?: boolean) => lookUp(onHub, name, clusterScope);
  return freezeTemplates(experimentWith({ workflow, ...more }).spec, find, config);
}

async function problemsOf(...args: Parameters<typeof freeze>): Promise<string[]> {
  return (await freeze(...args)).problems.map(formatProblem);
}

describe('looking templates up', () => {
  test('follows templateRef from library to library, and only through templates that are reached', async () => {
    const { templates, problems } = await freeze([
      library('flow', '{name: main, steps: [[{name: a, templateRef: {name: one, template: used}}]]}'),
      library(
        'one',
        `{name: used, steps: [[{name: a, templateRef: {name: k6-http, template: load}}]]},
         {name: unused, steps: [[{name: a, templateRef: {name: absent, template: x}}]]}`,
      ),
    ]);
    expect(problems).toEqual([]);
    expect(templates.map(({ name }) => name)).toEqual(['flow', 'one', 'k6-http']);
  });

  test('prefers the bundle to the hub, and the hub to a built-in', async () => {
    const [own, hubs] = ['own', 'hub'].map((image) => library('noop', `{name: main, container: {image: ${image}}}`));
    const workflow = { template: 'noop' };
    expect((await freeze([hubs!], workflow, { bundle: { workflowTemplates: [own] } })).templates).toEqual([own]);
    expect((await freeze([hubs!], workflow)).templates).toEqual([hubs]);
  });

  test('names a missing one where it is asked for', async () => {
    expect(await problemsOf([], { template: 'k6-htp' })).toEqual([
      'spec.workflow.template: no WorkflowTemplate "k6-htp" is beside the manifest, on the hub or built in. Did you mean "k6-http"?',
    ]);
    const ref = '{name: main, steps: [[{name: a, templateRef: {name: one, template: leaf, clusterScope: true}}]]}';
    expect(await problemsOf([library('flow', ref), library('one', leaf)])).toEqual([
      expect.stringMatching(
        /^WorkflowTemplate flow, spec.templates\[0\].steps\[0\]\[0\].templateRef.name: no ClusterWorkflowTemplate "one"/,
      ),
    ]);
  });
});

describe('recursion', () => {
  test('is refused with its cycle where nothing can end it, across templateRef too', async () => {
    const problems = await problemsOf([
      library('flow', '{name: main, steps: [[{name: a, templateRef: {name: other, template: back}}]]}'),
      library('other', '{name: back, dag: {tasks: [{name: a, templateRef: {name: flow, template: main}}]}}'),
    ]);
    expect(problems).toEqual([expect.stringContaining('never ends: flow/main -> other/back -> flow/main')]);
  });

  test.each([
    '{name: a, template: main, when: "true"}',
    '{name: a, template: main, withItems: [1]}',
    '{name: a, template: leaf, onExit: main}',
    '{name: a, inline: {steps: [[{name: b, template: main}]]}}',
    '{name: a, template: leaf}, {name: b, template: main, depends: a}',
  ])('never ends through %s', async (tasks) => {
    const problems = await problemsOf([library('flow', `{name: main, dag: {tasks: [${tasks}]}}, ${leaf}`)]);
    expect(problems).toEqual([expect.stringContaining('main -> main')]);
  });

  test.each([
    '{name: a, template: main, when: "{{workflow.status}} == x"}',
    '{name: a, template: leaf}, {name: b, template: main, depends: a, withParam: "{{tasks.a.outputs.result}}"}',
    '{name: a, template: leaf}, {name: b, template: main, depends: a.Failed}',
    '{name: a, template: leaf}, {name: b, template: leaf, depends: a.Failed}, {name: c, template: main, depends: b}',
  ])('may end through %s', async (tasks) => {
    expect(await problemsOf([library('flow', `{name: main, dag: {tasks: [${tasks}]}}, ${leaf}`)])).toEqual([]);
  });
});

describe('references', () => {
  const uses = (tag: string, more = '') => `{name: b, template: leaf, when: "{{${tag}}} == 1"${more}}`;
  const a = '{name: a, template: leaf}';

  test.each([
    [`steps: [[${a}], [${uses('steps.a.outputs.parameters.out')}]]`],
    [`dag: {tasks: [${a}, {name: m, template: leaf, dependencies: [a]}, ${uses('tasks.a.status', ', depends: m')}]}`],
    [`steps: [[{name: a, template: leaf, hooks: {exit: {template: leaf, expression: "{{steps.a.status}}"}}}]]`],
    [`steps: [[${a}]], outputs: {parameters: [{name: o, valueFrom: {parameter: "{{steps.a.outputs.result}}"}}]}`],
    [`steps: [[${uses('workflow.parameters.app-address')}]]`],
    ['container: {image: x, args: ["{{.Values.name}}", "{{steps.name}}", "{{= steps.a.b ?? 1}}"]}'],
  ])('accepts %s', async (body) => {
    expect(await problemsOf([library('flow', `{name: main, ${body}}, ${leaf}`)])).toEqual([]);
  });

  test.each([
    [`steps: [[${a}, ${uses('steps.a.status')}]]`, 'step "a" has not ended by then'],
    [`dag: {tasks: [${a}, ${uses('tasks.a.status')}]}`, 'does not depend on "a"'],
    [`steps: [[${a}], [${uses('tasks.a.status')}]]`, 'write {{steps.a...}}'],
    ['container: {image: x, args: ["{{steps.outer.outputs.result}}"]}', 'A template sees only its own steps'],
    [`steps: [[${a}], [${uses('steps.a.outputs.parameters.uot')}]]`, 'no output "uot". Did you mean "out"?'],
    [`steps: [[${uses('workflow.parameters.app-adress')}]]`, 'Did you mean "app-address"?'],
    [`steps: [[${uses('inputs.parameters.size')}]]`, 'inputs.parameters has no "size"'],
    ['steps: [[{name: a, template: laef}]]', 'has no template "laef". Did you mean "leaf"?'],
    ['steps: [[{name: a}]]', 'name what to run'],
    [`steps: [[${a}], [${a}]]`, '"a" is used twice'],
    [`steps: [${a}]`, 'each group of steps starts with "- -"'],
    ['dag: {tasks: [{name: a, template: leaf, depends: "z.Failed"}]}', '"z", which is not a task'],
    ['dag: {tasks: [{name: a, template: leaf, depends: a}]}', 'depends on itself'],
    ['inputs: {parameters: [{name: size}]}, container: {}', 'needs the parameter "size"'],
    ['inputs: {artifacts: [{name: data}]}, container: {}', 'needs the artifact "data"'],
    ['steps: [[{name: a, templateRef: {name: "{{workflow.name}}", template: x}}]]', 'must be plain text'],
  ])('refuses %s', async (body, cause) => {
    expect(await problemsOf([library('flow', `{name: main, ${body}}, ${leaf}`)])).toEqual([
      expect.stringContaining(cause),
    ]);
  });
});

describe('parameters', () => {
  const parameters = [{ name: 'size' }, { name: 'mode', value: 'a', enum: ['a', 'b'] }];
  const flow = library('flow', '{name: main, container: {}}', { arguments: { parameters } });

  test.each([
    [{}, 'needs the parameter "size"'],
    [{ size: '1', mdoe: 'a' }, 'has no parameter "mdoe". Did you mean "mode"?'],
    [{ size: '1', mode: 'c' }, 'mode must be one of a, b'],
    [{ size: '1', 'app-address': 'x' }, 'Petri sets the parameter "app-address" itself'],
  ])('refuses %o', async (params, cause) => {
    expect(await problemsOf([flow], { template: 'flow', params })).toEqual([expect.stringContaining(cause)]);
  });
});
