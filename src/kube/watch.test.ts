import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { silentLog } from '../../test/support/silent-log.ts';
import { Cache } from '../runtime/cache.ts';
import { Kube } from './client.ts';
import { resource } from './objects.ts';
import { waitFor, type WatchOptions } from './watch.ts';

const item = (name: string, version: number) => ({
  apiVersion: 'v1',
  kind: 'Thing',
  metadata: { name, uid: name, resourceVersion: String(version) },
});
const frame = (type: string, object: object) => `${JSON.stringify({ type, object })}\n`;
const patiently = { timeout: 20_000 };

/** A server that lists `items`, and leaves the nth watch to `onWatch`. */
async function watching(onWatch: (response: ServerResponse, nth: number) => void, options: Partial<WatchOptions> = {}) {
  const state = { items: [item('old', 1)], version: 1, lists: 0, watches: [] as { from: string | null; at: number }[] };
  const server = createServer((request, response) => {
    const query = new URL(request.url!, 'http://server').searchParams;
    if (query.has('watch'))
      return onWatch(response, state.watches.push({ from: query.get('resourceVersion'), at: performance.now() }));
    state.lists++;
    response.end(JSON.stringify({ items: state.items, metadata: { resourceVersion: String(state.version) } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const kube = new Kube({ server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
  const stop = new AbortController();
  onTestFinished(() => {
    stop.abort();
    kube.close();
    server.close().closeAllConnections();
  });
  const cache = new Cache(resource('v1', 'Thing'));
  await cache.start(kube, silentLog, { signal: stop.signal, backoffMs: { first: 5, longest: 20 }, ...options });
  return { kube, state, names: () => [...cache.all()].map(({ metadata }) => metadata.name) };
}

test('reconnects a watch that stays open but goes silent', async () => {
  const { names } = await watching(
    (response, nth) => (nth === 1 ? response.flushHeaders() : response.write(frame('ADDED', item('new', 2)))),
    { idleMs: 200 },
  );
  await expect.poll(names, patiently).toEqual(['old', 'new']);
});

test('resumes after a reset in mid-event, from the last whole one, and sees a deletion in the gap', async () => {
  const { names, state } = await watching((response, nth) => {
    const deletion = frame('DELETED', item('old', 3));
    if (nth > 1) response.write(deletion);
    else response.write(frame('ADDED', item('new', 2)) + deletion.slice(0, 30), () => response.socket?.end());
  });
  await expect.poll(names, patiently).toEqual(['new']);
  expect(state).toMatchObject({ lists: 1, watches: [{ from: '1' }, { from: '2' }] });
});

test.for([
  ['an HTTP status', (response: ServerResponse) => response.writeHead(410).end('{}')],
  [
    'an ERROR event',
    (response: ServerResponse) => response.end(frame('ERROR', { code: 410, reason: 'Expired', message: 'too old' })),
  ],
] as const)('lists afresh on 410 Gone as %s, and notices what was deleted meanwhile', async ([, refuse]) => {
  let held: ServerResponse | undefined;
  const { names, state } = await watching((response) => (held ??= response));
  await expect.poll(() => held, patiently).toBeDefined();
  Object.assign(state, { items: [item('new', 9)], version: 9 });
  refuse(held!);
  await expect.poll(names, patiently).toEqual(['new']);
});

test('outlives server errors', async () => {
  const { names } = await watching((response, nth) =>
    nth < 4 ? response.writeHead(500).end('oops') : response.write(frame('ADDED', item('new', 2))),
  );
  await expect.poll(names, patiently).toEqual(['old', 'new']);
});

test('backs off from a server that closes every watch at once', async () => {
  const { state } = await watching((response) => response.end(), { backoffMs: undefined });
  await expect.poll(() => state.watches.length, patiently).toBeGreaterThanOrEqual(5);
  // Each wait is at least half of 100, 200, 400 and 800 ms, so ten seconds of this hold at most nine requests.
  const gaps = state.watches.slice(1, 5).map(({ at }, index) => at - state.watches[index]!.at);
  for (const [index, gap] of gaps.entries()) expect(gap).toBeGreaterThan(45 * 2 ** index);
});

const waiting = (kube: Kube, timeoutMs: { refused: number; failing: number }) =>
  waitFor(kube, resource('v1', 'Thing'), { name: 'old', signal: AbortSignal.timeout(20_000), timeoutMs }, (thing) =>
    thing ? undefined : 'gone',
  );

test.for([
  [403, { refused: 50, failing: Infinity }],
  [500, { refused: Infinity, failing: 50 }],
] as const)('a wait gives up on a server that goes on answering %i', async ([status, timeoutMs]) => {
  const { kube } = await watching((response) => response.writeHead(status).end('{"message": "not today"}'));
  await expect(waiting(kube, timeoutMs)).rejects.toThrow('Could not watch Thing old: not today');
});

test('a wait outlasts any number of errors with a working watch between them', async () => {
  let resets = 0;
  const { kube } = await watching((response, nth) => {
    // The first is the cache's own.
    if (nth === 1) response.flushHeaders();
    else if (++resets < 4) response.end(frame('ERROR', { code: 403, reason: 'Forbidden', message: 'not now' }));
    else response.write(frame('DELETED', item('old', 2)));
  });
  expect(await waiting(kube, { refused: 1, failing: 1 })).toBe('gone');
});

test('a wait ends with its client', async () => {
  const { kube } = await watching((response) => response.flushHeaders());
  kube.close();
  await expect(waiting(kube, { refused: Infinity, failing: Infinity })).rejects.toThrow('is closed');
});
