// Connections between this machine and the lab's network.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';
import { pipeline } from 'node:stream';
import { packagePath } from '../../../system/package.ts';

export type HostAccess = {
  /** The `host:port` at which this machine reaches a port in the lab. */
  reach(address: string, port: number): Promise<string>;
  /** Has a server of this process listen on the lab's `host` address. Gives the `host:port` that it got. */
  listen(server: Server): Promise<string>;
  close(): void;
};

/** With `to`, it comes with a listening socket, whose connections the relay passes on. Without, it asks for one. */
export type RelayRequest = { id: number; to?: { host: string; port: number } };

/** For a machine that has a link to the lab. */
export function directAccess(host: string): HostAccess {
  return {
    reach: async (address, port) => `${address}:${port}`,
    async listen(server) {
      await once(server.listen(0, host), 'listening');
      return addressOf(server);
    },
    close() {},
  };
}

/**
 * For a machine that has none. A socket stays in the network namespace where it was made, whichever process holds it.
 * So a relay, which the command `enter` starts in the lab's namespace, trades listening sockets with this process.
 */
export function relayedAccess(enter: string[], host: string, died: (message: string) => void): HostAccess {
  const [program, ...args] = [...enter, process.execPath, packagePath('dist', 'relay.js'), host];
  const relay = spawn(program, args, { env: {}, stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
  const ended = once(relay, 'exit').then(() => Promise.reject(new Error('its relay has ended')));
  ended.catch((error: Error) => died(error.message));
  const answers = new Map<number, (server: Server) => void>();
  relay.on('message', (id: number, server: Server) => answers.get(id)?.(server));

  function ask(to?: RelayRequest['to'], listener?: Server): Promise<Server> {
    const id = answers.size;
    const answer = new Promise<Server>((resolve) => answers.set(id, resolve));
    relay.send({ id, to } satisfies RelayRequest, listener);
    return Promise.race([answer, ended]);
  }
  async function forward(address: string, port: number): Promise<string> {
    const listener = createServer();
    const local = await directAccess('127.0.0.1').listen(listener);
    await ask({ host: address, port }, listener).finally(() => listener.close());
    return local;
  }
  const forwarded = new Map<string, Promise<string>>();
  return {
    reach(address, port) {
      const local = forwarded.get(`${address}:${port}`) ?? forward(address, port);
      forwarded.set(`${address}:${port}`, local);
      return local;
    },
    async listen(server) {
      await once(server.listen(await ask()), 'listening');
      return addressOf(server);
    },
    close: () => void relay.kill(),
  };
}

/** Has `server` pass each of its connections on to `target`, until the signal fires. */
export function passOn(server: Server, target: { host: string; port: number }, signal?: AbortSignal): Server {
  signal?.addEventListener('abort', () => server.close());
  return server.on('connection', (client) => {
    pipeline(client.setNoDelay(), connect({ ...target, noDelay: true, signal }), client, () => client.destroy());
  });
}

function addressOf(server: Server): string {
  const { address, port } = server.address() as AddressInfo;
  return `${address}:${port}`;
}
