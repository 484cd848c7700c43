// What the operator finds inside a fake provider's cluster: an API server with no objects but the ConfigMaps it is sent.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

let started: Promise<string> | undefined;

/** One for the whole process, which it does not keep alive. */
export function emptyClusterUrl() {
  return (started ??= start());
}

async function start() {
  const written = new Map<string, string>();
  const server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url!, 'http://cluster');
    if (searchParams.has('watch')) return response.flushHeaders();
    void text(request).then((body) => {
      if (request.method === 'PATCH') written.set(pathname, body);
      response.end(written.get(pathname) ?? JSON.stringify({ items: [], metadata: { resourceVersion: '1' } }));
    });
  });
  server.on('connection', (socket) => socket.unref());
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
