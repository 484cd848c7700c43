import { expect, test } from 'vitest';
import { syncedStatus } from '../../test/support/experiments.ts';
import { applicationView } from './view.ts';

const spec = {
  sources: [{ repoURL: 'https://git.example/a.git', path: 'a' }],
  destination: { name: 'app', namespace: 'default' },
};
const view = (change: object, more: object = {}) =>
  applicationView({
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
  ['suspended by its own manifests', { health: { status: 'Suspended' } }, 'ready'],
  ['missing an excluded object', error('ExcludedResourceWarning', 'Resource /Endpoints db is excluded'), 'failed'],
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

test.for([
  ['dial tcp: lookup git.example: no such host', 'source'],
  ['fatal: unable to access: Could not resolve host: git.example', 'source'],
  ['unexpected client error: unexpected requesting "https://git.example" status code: 500', 'source'],
  ['The requested URL returned error: 503', 'source'],
  ['toomanyrequests: You have reached your pull rate limit', 'source'],
  ['fatal: early EOF', 'source'],
  ['helm template failed: parse error at (web/templates/a.yaml:500)', 'render'],
  ['an error that nobody has seen before', 'render'],
  ['failed to load live state: connection refused', 'other'],
] as const)('"%s" is tried again, and put down to: %s', ([message, cause]) => {
  expect(view(error('ComparisonError', message))).toMatchObject({ state: 'stalled', stall: { cause } });
});

test('a sync is tried again for a webhook, and not for an invalid object', () => {
  const retrying = (message: string) =>
    view({ operationState: { phase: 'Running', retryCount: 9, message } }, { operation: {} }).state;
  expect(retrying('failed calling webhook "x": connection refused')).toBe('waiting');
  expect(retrying('Service "web" is invalid: spec.ports: Required value')).toBe('failed');
});

test('an object that a controller keeps changing is ready once it was applied, healed and compared again', () => {
  const { sync } = syncedStatus(spec);
  const selfHeal = { spec: { ...spec, syncPolicy: { automated: { selfHeal: true } } } };
  const drifting = (last: object, more: object = {}, health = 'Healthy') =>
    view(
      {
        sync: { ...sync, status: 'OutOfSync' },
        reconciledAt: '2030-01-01T00:00:05Z',
        resources: [{ kind: 'Secret', name: 'tls', status: 'OutOfSync', health: { status: health } }],
        operationState: { phase: 'Succeeded', finishedAt: '2030-01-01T00:00:04Z', syncResult: sync, ...last },
      },
      more,
    ).state;
  expect(drifting({})).toBe('ready');
  expect(drifting({}, selfHeal)).toBe('waiting');
  expect(drifting({ operation: { sync: { autoHealAttemptsCount: 1 } } }, selfHeal)).toBe('ready');
  expect(drifting({ finishedAt: '2030-01-01T00:00:05Z' })).toBe('stalled');
  expect(drifting({ syncResult: { revisions: ['older'] } })).toBe('waiting');
  expect(drifting({}, { spec: { ...spec, syncPolicy: { automated: {} } } }, 'Missing')).toBe('waiting');
  expect(drifting({}, {}, 'Missing')).toBe('failed');
});

test('a pre-sync hook holds up the sync while it runs or has failed', () => {
  const preSync = (hookType: string, hookPhase: string) => {
    const syncResult = { resources: [{ hookType, hookPhase }] };
    const operationState = { phase: 'Running', startedAt: '1970-01-01T00:00:01Z', syncResult };
    return view({ operationState }, { operation: {} }).sync.preSync;
  };
  expect(preSync('PreSync', 'Running')).toEqual({ since: 1000, failed: false });
  expect(preSync('PreSync', 'Failed')).toEqual({ since: 1000, failed: true });
  expect([preSync('PreSync', 'Succeeded'), preSync('PostSync', 'Running')]).toEqual([undefined, undefined]);
});
