// A machine and its whole internet, as two network namespaces joined by one link. Neither has a route to anywhere else,
// so a lab can be online here without a packet leaving the real machine.
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import type { Server } from 'node:net';
import { join } from 'node:path';
import type { Toolbox } from '../../src/local-hub/tools/toolbox.ts';

export type Outcome = { code: number; stdout: string; stderr: string };

export type ClosedWorld = {
  /** Runs a command on the machine. */
  run(argv: string[], env?: Record<string, string | undefined>): Promise<Outcome>;
  /** Hands `server`, in this process, the connections to a port of the outside host. */
  serve(port: number, server: Server): Promise<void>;
  close(): void;
};

const outsideAddress = '203.0.113.2';

/** `names` resolve to the outside host, through a resolver on the machine's loopback, as with systemd-resolved. */
export async function createClosedWorld(tools: Toolbox, folder: string, names: string[]): Promise<ClosedWorld> {
  const children: ChildProcess[] = [];
  const listeners: Server[] = [];
  const tied = ['--pdeathsig', 'KILL'];

  async function hold(namespaces: string[], script: string): Promise<number> {
    const args = [...tied, 'unshare', ...namespaces, 'sh', '-ec', script];
    const child = spawn(tools.path('setpriv'), args, {
      cwd: folder,
      env: tools.env,
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    children.push(child);
    await new Promise((resolve, reject) => {
      child.stdout.once('data', resolve);
      child.once('exit', () => reject(new Error(`could not set up a namespace with: ${script}`)));
    });
    return child.pid!;
  }

  await writeFile(
    join(folder, 'Corefile'),
    `test:53 {\nbind 127.0.0.53\nhosts {\n${outsideAddress} ${names.join(' ')}\n}\n}\n`,
  );
  await writeFile(join(folder, 'resolv.conf'), 'nameserver 127.0.0.53\n');
  const outside = await hold(['--net'], 'echo; exec cat');
  const machine = await hold(
    ['--net', '--mount'],
    `ip link set lo up
     ip link add uplink type veth peer name downlink netns ${outside}
     nsenter --target ${outside} --net sh -ec 'ip address add ${outsideAddress}/24 dev downlink; ip link set downlink up'
     ip address add 203.0.113.1/24 dev uplink
     ip link set uplink up
     ip route add default via ${outsideAddress}
     mount --bind resolv.conf /etc/resolv.conf
     exec coredns`,
  );

  return {
    run(argv, env = tools.env) {
      const args = [`--target=${machine}`, '--net', '--mount', '--wd', ...argv];
      return new Promise((resolve) => {
        execFile(tools.path('nsenter'), args, { env, maxBuffer: 2 ** 24 }, (error, stdout, stderr) => {
          resolve({ code: error ? Number(error.code ?? 1) : 0, stdout, stderr });
        });
      });
    },
    async serve(port, server) {
      // A socket stays in the namespace where it was opened, whichever process holds it.
      const script = `const s = require('net').createServer().listen(${port}, '${outsideAddress}', () =>
        process.send('', s, () => s.close(() => process.disconnect())))`;
      const args = [`--target=${outside}`, '--net', process.execPath, '--eval', script];
      const opener = spawn(tools.path('nsenter'), args, { stdio: ['ignore', 'inherit', 'inherit', 'ipc'] });
      const [, listener] = (await once(opener, 'message')) as [unknown, Server];
      listeners.push(listener.on('connection', (socket) => server.emit('connection', socket)));
    },
    close() {
      for (const listener of listeners) listener.close();
      for (const child of children) child.kill('SIGKILL');
    },
  };
}
