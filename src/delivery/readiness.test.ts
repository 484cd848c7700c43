import { expect, test } from 'vitest';
import { syncedStatus } from '../../test/support/experiments.ts';
import { readinessOf } from './readiness.ts';

const spec = {
  sources: [{ repoURL: 'https://git.example/a.git', path: 'a' }],
  destination: { name: 'app', namespace: 'default' },
};
const view = (change: object, more: object = {}) =>
  readinessOf({
    apiVersion: '',
    kind: 'Application',
    metadata: { name: 'a' },
    spec,
    status: { ...syncedStatus(spec), ...change },
    ...more,
  });
const error = (type: string, message: string) => ({ conditions: [{ type, message }] });

test.for([
  ['healthy and synced, with evidence', {}, 'ready'],
  ['never compared', { sync: { status: 'Synced' } }, 'waiting'],
  ['compared with an older spec', syncedStatus({ ...spec, sources: [{ repoURL: 'other' }] }), 'waiting'],
  ['running a hook', { operationState: { phase: 'Running' } }, 'waiting'],
  ['degraded', { health: { status: 'Degraded' } }, 'waiting'],
  ['empty', { resources: undefined }, 'failed'],
  ['past its last sync retry', { operationState: { phase: 'Failed', message: 'denied' } }, 'failed'],
  ['not renderable', error('ComparisonError', 'helm template failed'), 'failed'],
  ['given one object twice', error('RepeatedResourceWarning', 'Service web appeared 2 times'), 'failed'],
  ['cut off from the repo server', error('ComparisonError', 'dial tcp: connection refused'), 'stalled'],
  ['ahead of its project', error('InvalidSpecError', 'project does not exist'), 'stalled'],
] as const)('an Application that is %s', ([, change, state]) => {
  expect(view(change).state).toBe(state);
});

test('an Application with an operation pending is not ready', () => {
  expect(view({}, { operation: { sync: {} } }).state).toBe('waiting');
});

test("a password in Argo CD's message goes no further", () => {
  expect(view(error('ComparisonError', 'cannot fetch https://me:hunter2@git.example/a.git')).message).not.toContain(
    'hunter2',
  );
});
