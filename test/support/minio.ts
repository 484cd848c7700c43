// A real MinIO on loopback, with the bucket `results`.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools } from '../../src/local-hub/tools/toolbox.ts';
import type { Keys } from '../../src/results/store/s3.ts';
import { freePort } from '../../src/system/ports.ts';
import { until } from '../../src/system/wait.ts';

export type Minio = {
  endpoint: string;
  bucket: string;
  keys: Keys;
  signal(name: NodeJS.Signals): void;
  stop(): Promise<void>;
};

export async function startMinio(): Promise<Minio> {
  const tools = await ensureServerTools(labSettings(process.env), () => undefined);
  const folder = await mkdtemp(join(tmpdir(), 'petri-minio-'));
  await mkdir(join(folder, 'data', 'results'), { recursive: true });
  const address = `127.0.0.1:${await freePort()}`;
  const keys = { accessKey: randomBytes(10).toString('hex'), secretKey: randomBytes(20).toString('hex') };
  const env = {
    ...tools.env,
    HOME: folder,
    MINIO_ROOT_USER: keys.accessKey,
    MINIO_ROOT_PASSWORD: keys.secretKey,
    MINIO_BROWSER: 'off',
  };
  // A test worker that is killed takes the server with it.
  const tied = process.platform === 'linux' ? ['setpriv', '--pdeathsig', 'KILL'] : [];
  const [program, ...args] = [...tied, tools.path('minio'), 'server', 'data', '--quiet', '--address', address];
  const child = spawn(program, args, { cwd: folder, env, stdio: 'ignore' });
  const died = new AbortController();
  const exited = once(child, 'exit').then(() => died.abort(new Error('MinIO has exited')));
  const healthy = async (): Promise<boolean> => (await fetch(`http://${address}/minio/health/cluster`)).ok;
  await until('MinIO', healthy, { signal: died.signal });
  return {
    endpoint: `http://${address}`,
    bucket: 'results',
    keys,
    signal: (name) => void child.kill(name),
    async stop() {
      child.kill('SIGKILL');
      await exited;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
