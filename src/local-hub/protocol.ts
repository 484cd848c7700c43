// Lines of JSON over a Unix socket in the state folder. A client stays attached while its socket is open.
import { once } from 'node:events';
import { closeSync, openSync, rmSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Credentials } from '../kube/kubeconfig.ts';
import type { ProcessIdentity } from '../system/process-identity.ts';
import type { HubType, Needs, Removal } from './backend.ts';
import { socketName } from './state.ts';

export type Attachment = Needs & { type: 'attach'; keep: boolean };

/** `endedNothing` spares the wait for the operator to see what the client has seen. */
export type ReleaseOptions = { endedNothing?: boolean };

export type ClientMessage = Attachment | ({ type: 'release' } & ReleaseOptions) | { type: 'down' };

export type SupervisorMessage =
  | { type: 'hello'; hub: HubType; offline: boolean; networkNamespace: number; supervisor?: ProcessIdentity }
  | { type: 'progress'; text: string }
  | { type: 'ready'; credentials: Credentials }
  | { type: 'failure'; message: string }
  /** The answer to `release` where the hub stays. */
  | { type: 'released' }
  /** The hub is gone, and the supervisor is about to exit. */
  | { type: 'removed'; receipt: Removal };

export class Channel<Incoming, Outgoing> {
  readonly #socket: Socket;
  readonly #lines: AsyncIterator<string>;

  constructor(socket: Socket) {
    this.#socket = socket;
    const reader = createInterface({ input: socket });
    this.#lines = reader[Symbol.asyncIterator]();
    // A peer that dies is no different from one that hangs up.
    reader.on('error', () => undefined);
    socket.on('error', () => undefined).once('close', () => reader.close());
  }

  send(message: Outgoing): void {
    if (this.#socket.writable) this.#socket.write(`${JSON.stringify(message)}\n`);
  }

  /** Undefined once the other end has gone. */
  async receive(): Promise<Incoming | undefined> {
    try {
      const line = await this.#lines.next();
      return line.done ? undefined : (JSON.parse(line.value) as Incoming);
    } catch {
      return undefined;
    }
  }

  close(): void {
    this.#socket.destroySoon();
  }
}

export type ToSupervisor = Channel<SupervisorMessage, ClientMessage>;
export type ToClient = Channel<ClientMessage, SupervisorMessage>;

/** A socket's path must fit in 107 bytes. On Linux, through an open folder, it does wherever that folder is. */
function socketIn(folder: string): { path: string; close(): void } {
  if (process.platform !== 'linux') return { path: join(folder, socketName), close() {} };
  const descriptor = openSync(folder, 'r');
  return { path: `/proc/self/fd/${descriptor}/${socketName}`, close: () => closeSync(descriptor) };
}

/** Only for the holder of the state folder's lock. Resolves with the function that stops listening. */
export async function listen(folder: string, accept: (client: ToClient) => void): Promise<() => void> {
  const address = socketIn(folder);
  rmSync(address.path, { force: true });
  const server = createServer((socket) => accept(new Channel(socket)));
  // The socket hands out the hub's keys, so it is private from its first moment, whatever the folder's mode.
  const umask = process.umask(0o077);
  server.listen(address.path);
  process.umask(umask);
  await once(server, 'listening');
  return () => {
    server.close();
    address.close();
  };
}

/** Undefined where no supervisor listens. */
export async function dial(folder: string): Promise<ToSupervisor | undefined> {
  const address = socketIn(folder);
  try {
    const socket = connect(address.path);
    await once(socket, 'connect');
    return new Channel(socket);
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED', 'ECONNRESET'].includes((error as NodeJS.ErrnoException).code ?? ''))
      return undefined;
    throw error;
  } finally {
    address.close();
  }
}
