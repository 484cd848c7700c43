// How a command ends when its run's record, its hub or its operator goes away.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { manifestOf, target } from '../../../test/support/experiments.ts';
import { localDefaults } from '../../api/config/config.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { exitCodeOf } from '../../cli/exit-code.ts';
import { Kube } from '../../kube/client.ts';
import { LeftoverError } from '../../system/errors.ts';
import type { HubConnection } from '../hub.ts';
import type { Session } from '../session.ts';
import { follow, followOrEnd } from './follow.ts';
import { releaseHub } from './receipt.ts';
import { submit } from './submit.ts';
import { missOperator } from './unconfirmed.ts';

function runOn(type: string, status?: object) {
  const manifest = manifestOf('run', { targets: [target('app', type)] });
  return { ...manifest, metadata: { ...manifest.metadata, uid: 'u', resourceVersion: '1' }, status } as Experiment;
}

const running = { phase: 'Running', targets: [{ name: 'app', clusterName: 'run-app-1' }] };

const tearingDown = (reason: string, item: object) => ({
  phase: 'Complete',
  verdict: 'passed',
  conditions: [{ type: 'CleanedUp', status: 'False', reason }],
  cleanup: { removed: [], pending: [item], leftovers: [] },
});

/** A hub that lists `items(path)`, keeps watches open and refuses writes. A local one stops when it is released. */
async function commandOn(where: 'local' | 'remote', items: (path: string) => object[] = () => []) {
  const server = createServer(({ url = '', method }, response) => {
    if (method !== 'GET') response.writeHead(403).end('{"message": "it is forbidden"}');
    else if (url.includes('watch=true')) response.flushHeaders();
    else response.end(JSON.stringify({ items: items(url), metadata: { resourceVersion: '1' } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const credentials = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
  const kube = new Kube(credentials);
  onTestFinished(() => {
    kube.close();
    server.close().closeAllConnections();
  });
  const lost = new AbortController();
  const hub = {
    kube,
    credentials: where === 'local' ? credentials : undefined,
    config: async () => localDefaults(),
    lost: lost.signal,
    close: async () => ({ stopped: where === 'local', removed: [], leftovers: [] }),
  } as unknown as HubConnection;
  const quiet = () => undefined;
  const context = where === 'remote' ? 'hub' : undefined;
  const session: Session = { context, env: {}, progress: quiet, notify: quiet, reportLeftovers: quiet };
  return { session, hub, lost };
}

test.for([
  ['in mid-run, which ends the local hub', 'local', runOn('local', running), 4, []],
  ['in mid-run, with a cluster that outlives the local hub', 'local', runOn('kind', running), 5, ['run-app-1']],
  ['in mid-run, on a shared hub', 'remote', runOn('gke', running), 5, ['run-app-1']],
  ['before any operator saw it', 'remote', runOn('gke'), 4, []],
  [
    'while a cluster that outlives the local hub was going',
    'local',
    runOn('kind', tearingDown('Removing', { kind: 'Cluster', name: 'run-app-1', target: 'app' })),
    5,
    ['run-app-1'],
  ],
  [
    'by the next run of its name, while its results were being downloaded',
    'remote',
    runOn('gke', tearingDown('AwaitingNamespace', { kind: 'Namespace', name: 'run-1' })),
    0,
    [],
  ],
] as const)('a record is deleted %s', async ([, where, run, code, named]) => {
  const { session, hub } = await commandOn(where);
  const record = await releaseHub(session, hub, run);
  expect(exitCodeOf({ kind: 'Experiment', record, saved: {}, services: [] })).toBe(code);
  expect(record.status?.cleanup?.leftovers.map(({ name }) => name)).toEqual(named);
});

test('a local hub that dies has its cause told, and the clusters that outlive it named', async () => {
  async function outcome(type: string) {
    const run = runOn(type, running);
    const { hub, session, lost } = await commandOn('local', () => [run]);
    return follow(hub, run, session, () => (lost.abort(new Error('etcd died')), false)).catch((error: Error) => error);
  }
  expect(await outcome('local')).toEqual(new Error('etcd died'));
  expect(await outcome('kind')).toEqual(new LeftoverError('etcd died\nNot confirmed gone: Cluster run-app-1.'));
});

test('a creation that gets no reply is said to be in doubt', async () => {
  const { hub, session } = await commandOn('remote');
  hub.kube.create = () => Promise.reject(new Error('socket hang up'));
  await expect(submit(hub, manifestOf('run'), session.progress, new AbortController().signal)).rejects.toThrow(
    'may or may not have been created: socket hang up',
  );
});

test('Ctrl-C does not wait for an end that the hub refuses', async () => {
  const run = runOn('gke', running);
  const { session, hub } = await commandOn('remote', () => [run]);
  await expect(followOrEnd({ ...session, signal: AbortSignal.abort() }, hub, run, () => false)).rejects.toThrow(
    /it is forbidden\nNot confirmed gone: Cluster/,
  );
});

test.for([
  ['has no status, though the lease is renewed', undefined, (look: number) => look, true],
  ['stands still, and so does the lease', running, () => 1, true],
  ['stands still, while the lease is renewed', running, (look: number) => look, false],
  ['stands still, on a hub with no lease', running, () => undefined, false],
] as const)('whether the operator is missed when a run %s', async ([, status, leaseVersion, missed]) => {
  const enough = new AbortController();
  let looks = 0;
  const { hub } = await commandOn('remote', () => {
    if (++looks === 5) enough.abort();
    const resourceVersion = leaseVersion(looks);
    return resourceVersion ? [{ metadata: { resourceVersion } }] : [];
  });
  await expect(missOperator(hub, () => runOn('gke', status), enough.signal, 1)).rejects.toThrow(
    missed ? 'No operator is working on run' : 'aborted',
  );
});
