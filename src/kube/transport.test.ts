import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Transport } from './transport.ts';

test('is backlogged only while a request waits for one of its sixteen connections', async () => {
  const unanswered: (() => void)[] = [];
  const server = createServer((_, response) => unanswered.push(() => response.end('{}'))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const transport = new Transport({ server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
  onTestFinished(() => {
    transport.close();
    server.close();
  });
  const received = (count: number) => vi.waitFor(() => expect(unanswered).toHaveLength(count), 10_000);

  const replies = Array.from({ length: 16 }, () => transport.json({ path: '/' }));
  await received(16);
  expect(transport.backlogged).toBe(false);

  replies.push(transport.json({ path: '/' }));
  await vi.waitFor(() => expect(transport.backlogged).toBe(true));
  for (const answer of unanswered.splice(0)) answer();
  await received(1);
  expect(transport.backlogged).toBe(false);
  unanswered[0]!();
  await Promise.all(replies);
});

test.each([
  ['GET', [429, 500, 503, 504, 'silence', 200], 6],
  ['PATCH', [500, 200], 2],
  ['POST', [429, 200], 2],
  ['POST', [504, 200], 1],
  ['GET', [403, 200], 1],
] as const)('with retryMs, a %s that gets %j is sent %i times', async (method, answers, times) => {
  let sent = 0;
  const server = createServer((_, response) => {
    const answer = answers[sent++];
    if (typeof answer === 'number') response.writeHead(answer).end('{}');
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const transport = new Transport(
    { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` },
    { retryMs: 60_000 },
  );
  onTestFinished(() => void (transport.close(), server.close()));
  const idleMs = answers.some((answer) => answer === 'silence') ? 2000 : undefined;
  const answered = await transport.json({ method, path: '/', idleMs }).then(Boolean, () => false);
  expect([sent, answered]).toEqual([times, times === answers.length]);
});

test.each([
  [2, 3, true],
  [9, 6, false],
])('after %i answers with Retry-After, a request has been sent %i times', async (refusals, times, isAnswered) => {
  let sent = 0;
  const server = createServer((_, response) =>
    response.writeHead(sent++ < refusals ? 429 : 200, { 'retry-after': '0' }).end('{}'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const transport = new Transport({ server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
  onTestFinished(() => void (transport.close(), server.close()));
  const answered = await transport.json({ method: 'POST', path: '/' }).then(Boolean, () => false);
  expect([sent, answered]).toEqual([times, isAnswered]);
});
