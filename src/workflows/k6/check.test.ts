import { expect, test } from 'vitest';
import { experimentWith } from '../../../test/support/result-samples.ts';
import { operatorConfig } from '../../api/config/config.ts';
import { formatProblem } from '../../api/problems.ts';
import { freezeTemplates } from '../freeze.ts';

type Params = Record<string, string>;

async function problemsOf(workflow: object, workflowTemplates: object[] = []): Promise<string[]> {
  const { spec } = experimentWith({
    workflow: { secrets: [{ name: 'TOKEN' }], ...workflow },
    bundle: { workflowTemplates },
  });
  const { problems } = await freezeTemplates(spec, async () => undefined, operatorConfig.parse({}));
  return problems.map(formatProblem);
}

const direct = (params: Params) => problemsOf({ template: 'k6-http', params });

function throughTemplateRef(params: Params, more: object = {}) {
  const parameters = Object.entries(params).map(([name, value]) => ({ name, value }));
  const step = { name: 'load', templateRef: { name: 'k6-http', template: 'load' }, arguments: { parameters }, ...more };
  const spec = { entrypoint: 'main', templates: [{ name: 'main', steps: [[step]] }] };
  return problemsOf({ template: 'flow' }, [{ name: 'flow', spec }]);
}

test.each<[Params, string]>([
  [{ user: '3' }, 'Did you mean "users"?'],
  [{ users: '1.5' }, 'a whole number'],
  [{ duration: '5' }, 'a duration'],
  [{ duration: '0s' }, 'a duration'],
  [{ url: 'web:80' }, 'an http or https URL'],
  [{ url: 'http://web', port: '80' }, 'no effect beside url'],
  [{ port: '70000' }, 'at most 65535'],
  [{ target: 'ap' }, 'Did you mean "app"?'],
  [{ headers: 'Host example' }, 'Name: value'],
  [{ thresholds: 'p95<200, fast' }, '"fast" is not a threshold'],
  [{ thresholds: ' , ' }, 'lists no threshold'],
  [{ thresholds: 'error_rate < 5' }, 'can never be breached'],
  [{ thresholds: 'error_rate<=1' }, 'can never be breached'],
  [{ thresholds: 'checks>=0' }, 'can never be breached'],
  [{ thresholds: 'http_req_failed{page:cart}: rate<2' }, 'can never be breached'],
  [{ thresholds: 'checks>99' }, 'can never hold'],
  [{ file: 'main.js', script: 'export default () => {}' }, 'not both'],
  [{ file: 'main.js' }, 'the hub cannot read the local file "main.js"'],
  [{ headers: 'X-Note: {{secrets.TOKN}}' }, 'has no "TOKN". Did you mean "TOKEN"?'],
  [{ script: 'const note = "{{secrets.TOKEN}}";' }, '__ENV.TOKEN'],
  [{ users: '{{secrets.TOKEN}}' }, 'only in url, path, headers and body'],
])('k6-http refuses %o, however it is called', async (params, cause) => {
  expect(await direct(params)).toEqual([expect.stringContaining(cause)]);
  expect(await throughTemplateRef(params)).toEqual([expect.stringContaining(cause)]);
});

test.each<Params>([
  { url: 'http://{{workflow.parameters.app-address}}:30080/', headers: 'Host: a.example\nAccept: */*\n' },
  { thresholds: 'p99.9 <= 20, http_req_duration{status:200,method:GET}: p(95)<5\nerror_rate<0.01' },
  { thresholds: 'http_reqs{name:/items/{id}}: count>0; http_req_failed{page:cart}: rate>=0; error_rate<1' },
  { headers: 'Authorization: Bearer {{secrets.TOKEN}}', body: '{"hello": "{{name}}"}' },
  { script: 'const template = "{{secrets.other}}";' },
])('k6-http takes %o', async (params) => {
  expect(await direct(params)).toEqual([]);
  expect(await throughTemplateRef(params)).toEqual([]);
});

test('each value of a loop is checked', async () => {
  expect(await throughTemplateRef({ rate: '{{item}}' }, { withItems: [10, 'many'] })).toEqual([
    expect.stringContaining('rate must be a whole number'),
  ]);
});
