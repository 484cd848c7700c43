// What `petri validate` refuses of faults, searches for capacity and runners, with the file and line.
import { expect, test } from 'vitest';
import { folderWith, petriIn } from '../../test/support/user-files.ts';

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
---
apiVersion: v1
kind: Service
metadata: {name: web}
`;

function validate(workflow: string, fault?: string) {
  const manifest = `apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata: {name: a}
spec:
  targets: [{name: app, cluster: {type: local}, components: [{app: web}]}]
  workflow: ${workflow}
${fault ? `  faults:\n    - ${fault}\n` : ''}---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata: {name: web}
spec: {sources: [{path: web}]}
`;
  const root = folderWith({ 'petri.yaml': manifest, 'web/web.yaml': web });
  return petriIn(root, ['validate', `${root}/petri.yaml`]);
}

const load = '{template: k6-http, params: {duration: 30s}}';

test.each([
  '{at: 5s, kill: deployment/web}',
  '{at: 1.5s, kill: Deployment.apps/web, target: app}',
  '{at: 20s, for: 5s, delay: 200ms, to: svc/web}',
  '{at: 20s, for: 500ms, cut: service/web}',
])('%s is accepted', async (fault) => {
  expect(await validate(load, fault)).toMatchObject({ code: 0, err: '' });
});

test.each([
  ['{at: 5, kill: deployment/web}', 'at'],
  ['{at: soon, kill: deployment/web}', 'must be a time such as'],
  ['{at: 0s, kill: deployment/web}', 'must be 1s or later'],
  ['{at: 30s, kill: deployment/web}', 'the load ends after 30s, before this fault begins'],
  ['{at: 27s, for: 5s, cut: service/web}', 'before this fault has ended'],
  ['{at: 5s, kill: deployment/wbe}', 'deploys no Deployment "wbe". It deploys: deployment/web'],
  ['{at: 5s, kill: statefulset/web}', 'deploys no StatefulSet "web"'],
  ['{at: 5s, kill: web}', 'must name a workload'],
  ['{at: 5s, kill: service/web}', 'must name a workload'],
  ['{at: 5s, kill: deployment/web, for: 1s}', 'leave for out'],
  ['{at: 5s, kill: deployment/web, cut: service/web}', 'exactly one of'],
  ['{at: 5s}', 'exactly one of'],
  ['{at: 5s, cut: service/web}', 'say how long'],
  ['{at: 5s, for: 1s, delay: 200ms}', 'say which Service'],
  ['{at: 5s, for: 1s, delay: 0ms, to: service/web}', 'longer than 0s'],
  ['{at: 5s, for: 1s, cut: deployment/web}', 'must name a Service'],
  ['{at: 5s, kill: deployment/web, target: ap}', 'Did you mean "app"?'],
])('%s is refused', async (fault, cause) => {
  const { code, err } = await validate(load, fault);
  expect([code, err]).toEqual([2, expect.stringContaining('petri.yaml:8:')]);
  expect(err).toContain(cause);
});

test.each([
  ['{template: k6-capacity}', 'needs holds'],
  ['{template: k6-capacity, params: {holds: fast}}', '"fast" is not a threshold'],
  ['{template: k6-capacity, params: {holds: "error_rate<5"}}', 'can never be breached'],
  ['{template: k6-capacity, params: {holds: "p95<60", rate: "5"}}', '"rate"'],
  ['{template: k6-capacity, params: {holds: "p95<60", stepDuration: 1s}}', 'from 3s to 10m'],
  ['{template: k6-http, params: {runners: "0"}}', 'from 1 to 50'],
])('%s is refused', async (workflow, cause) => {
  const { code, err } = await validate(workflow);
  expect([code, err]).toEqual([2, expect.stringMatching(/petri.yaml:[67]:/)]);
  expect(err).toContain(cause);
});
