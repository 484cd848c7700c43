// Stands between an operator and a real API server, in plain HTTP on loopback, so that a test can see and cut each request.
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { Credentials } from '../../src/kube/kubeconfig.ts';

export type Exchange = { method: string; path: string; contentType?: string; body: string; status: number };

export class FaultProxy {
  /** Every write that the server has answered. */
  readonly writes: Exchange[] = [];
  /** Decides what becomes of each such answer. */
  onWrite: (write: Exchange) => 'deliver' | 'lose' | Promise<'deliver' | 'lose'> = () => 'deliver';
  /** Runs before a request is passed on. */
  before: (exchange: Exchange) => Promise<void> | void = () => {};
  readonly #agent: Agent;
  readonly #server;

  constructor({ server, ca, cert, key }: Credentials) {
    const agent = (this.#agent = new Agent({ ca, cert, key, keepAlive: true }));
    this.#server = createServer((incoming, outgoing) => {
      const exchange = {
        method: incoming.method!,
        path: incoming.url!.split('?')[0]!,
        contentType: incoming.headers['content-type'],
        body: '',
        status: 0,
      };
      const answer = async (response: IncomingMessage) => {
        exchange.status = response.statusCode!;
        if (exchange.method !== 'GET') this.writes.push(exchange);
        if (exchange.method !== 'GET' && (await this.onWrite(exchange)) === 'lose') return void outgoing.destroy();
        outgoing.writeHead(response.statusCode!, response.headers).flushHeaders();
        response.on('error', () => outgoing.destroy()).pipe(outgoing);
      };
      void Promise.resolve(this.before(exchange)).then(() => {
        const upstream = request(
          server + incoming.url,
          { method: exchange.method, headers: { ...incoming.headers, host: new URL(server).host }, agent },
          (response) => void answer(response),
        );
        upstream.on('error', () => outgoing.destroy());
        outgoing.on('close', () => outgoing.writableFinished || upstream.destroy());
        incoming.on('data', (chunk) => (exchange.body += chunk)).pipe(upstream);
      });
    });
  }

  async listen() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return { server: `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}` };
  }

  /** As a killed process's sockets would be: all at once, with nothing more sent. */
  sever() {
    this.#server.close();
    this.#server.closeAllConnections();
    this.#agent.destroy();
  }
}
