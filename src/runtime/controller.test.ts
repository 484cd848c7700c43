import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { silentLog } from '../../test/support/silent-log.ts';
import { Controller, type Outcome, wakeAt } from './controller.ts';
import { WorkQueue } from './queue.ts';

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

function started(
  reconcile: (key: string, nth: number) => Promise<Outcome>,
  concurrency?: number,
  congested?: () => boolean,
) {
  const calls: [key: string, at: number][] = [];
  const controller = new Controller({
    name: 'test',
    log: silentLog,
    concurrency,
    congested,
    reconcile: (key) => reconcile(key, calls.push([key, Date.now()])),
  });
  controller.start();
  return { controller, calls };
}

const done = wakeAt(undefined);
const after = (ms: number) => new Promise<Outcome>((resolve) => setTimeout(() => resolve(done), ms));

test('merges a burst into one reconcile, and what comes meanwhile into one more', async () => {
  const { controller, calls } = started(() => after(100));
  for (const wait of [0, 50, 10, 1000]) {
    for (let i = 0; i < 3; i++) controller.enqueue('a');
    await vi.advanceTimersByTimeAsync(wait);
  }
  expect(calls).toHaveLength(2);
  expect(calls[1]![1]).toBeGreaterThanOrEqual(100);
});

test.for([25, 365])('wakes after %i days, no sooner, and only once', async (days) => {
  const due = days * 86_400_000;
  const queue = new WorkQueue(() => undefined);
  queue.addAt('a', due);
  vi.advanceTimersByTime(due - 1);
  expect(queue.depth).toBe(0);
  vi.advanceTimersByTime(1);
  expect([queue.take(), vi.getTimerCount()]).toEqual(['a', 0]);
});

test('work under way goes before new work, which still gets a turn', () => {
  const queue = new WorkQueue(() => undefined);
  for (const key of ['new', 'promoted']) queue.add(key, true);
  for (const key of ['promoted', 'busy']) queue.add(key);
  const taken = Array.from({ length: 17 }, () => {
    const key = queue.take()!;
    queue.done(key);
    if (key === 'busy') queue.add(key);
    return key;
  });
  expect(taken).toEqual(['promoted', ...Array(14).fill('busy'), 'new', 'busy']);
});

test('of two deadlines the earlier wins', () => {
  const queue = new WorkQueue(() => undefined);
  for (const at of [500, 100, 900]) queue.addAt('a', at);
  vi.advanceTimersByTime(100);
  expect([queue.take(), vi.getTimerCount()]).toEqual(['a', 0]);
});

test('backs off from a reconcile that throws, up to half a minute', async () => {
  const { controller, calls } = started(() => Promise.reject(new Error('no')));
  controller.enqueue('a');
  await vi.advanceTimersByTimeAsync(600_000);
  expect(calls.length).toBeGreaterThan(600 / 30);
  expect(calls.length).toBeLessThan(10 + 600 / 15);
});

test('a reconcile that hangs gives up its slot', async () => {
  const { controller, calls } = started((key) => (key === 'hangs' ? new Promise(() => {}) : after(0)), 1);
  for (const key of ['hangs', 'next']) controller.enqueue(key);
  await vi.advanceTimersByTimeAsync(1100);
  expect(calls.map(([key]) => key)).toEqual(['hangs', 'next']);
});

test('a slow reconcile keeps its slot for as long as the hub is congested', async () => {
  const { controller, calls } = started(
    () => new Promise(() => {}),
    1,
    () => Date.now() < 4500,
  );
  for (const key of ['slow', 'next']) controller.enqueue(key);
  await vi.advanceTimersByTimeAsync(4900);
  expect(calls.map(([key]) => key)).toEqual(['slow']);
  await vi.advanceTimersByTimeAsync(200);
  expect(calls.map(([key]) => key)).toEqual(['slow', 'next']);
});

test('stopping waits for the work under way, and starts no more', async () => {
  const { controller, calls } = started(() => after(100), 1);
  for (const key of ['a', 'b']) controller.enqueue(key);
  await vi.advanceTimersByTimeAsync(10);
  const stopped = controller.stop().then(() => Date.now());
  await vi.advanceTimersByTimeAsync(5000);
  expect([await stopped, calls.length]).toEqual([100, 1]);
});
