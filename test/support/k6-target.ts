// A server on loopback for k6 to load. The path says how it behaves; a query string keeps one test's requests apart.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { text } from 'node:stream/consumers';

export type K6Target = {
  port: string;
  seen: { method?: string; url: string; note: unknown; body: string }[];
  close(): void;
};

export async function k6Target(): Promise<K6Target> {
  const seen: K6Target['seen'] = [];
  const counts = new Map<string, number>();
  const countOf = (url: string) => counts.set(url, (counts.get(url) ?? 0) + 1).get(url)!;
  const server = createServer((request, response) => {
    void text(request).then(
      (body) => {
        const { method, url = '', headers } = request;
        seen.push({ method, url, note: headers['x-note'], body });
        const [, behaviour, amount = 0] = url.split(/[/?]/);
        const count = countOf(url);
        if (behaviour === 'hangs-after' && count > Number(amount)) return;
        const starting = behaviour === 'late' && count < 4;
        const status = starting || behaviour === 'never' ? 503 : behaviour === 'broken' ? 500 : 200;
        setTimeout(() => response.writeHead(status).end('hello'), behaviour === 'slow' ? Number(amount) : 0);
      },
      () => undefined,
    );
  });
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => undefined)));
  // A WebSocket that greets its client, and ends when the client does.
  server.on('upgrade', ({ url = '', headers }, socket) => {
    const key = `${headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const accept = createHash('sha1').update(key).digest('base64');
    socket.write(
      `HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
    );
    const [, behaviour, amount] = url.split(/[/?]/);
    if (behaviour === 'hangs-after' && countOf(url) > Number(amount)) return;
    socket.write(Buffer.from('\x81\x05hello', 'latin1'));
    socket.on('data', () => socket.end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: `${(server.address() as AddressInfo).port}`,
    seen,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
