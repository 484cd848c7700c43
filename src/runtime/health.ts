import { once } from 'node:events';
import { createServer, type Server } from 'node:http';

export type Probes = {
  ready: () => boolean;
  /** In the Prometheus text format. */
  metrics: () => Promise<string>;
};

/** Serves `/healthz`, `/readyz` and `/metrics`. */
export async function serveHealth(address: { host?: string; port: number }, probes: Probes): Promise<Server> {
  async function answer(path: string | undefined): Promise<[status: number, body: string]> {
    if (path === '/healthz') return [200, 'ok\n'];
    if (path === '/readyz') return probes.ready() ? [200, 'ok\n'] : [503, 'not ready\n'];
    return path === '/metrics' ? [200, await probes.metrics()] : [404, 'not found\n'];
  }

  const server = createServer((request, response) => {
    answer(request.url?.split('?')[0]).then(
      ([status, body]) =>
        response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await once(server.listen(address), 'listening');
  return server;
}
