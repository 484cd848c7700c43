// `petri operator` as a process of its own, on a real API server, with stand-ins for Argo that answer at once.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isTrue } from '../src/api/conditions.ts';
import { experiments } from '../src/api/resources.ts';
import { packagePath } from '../src/system/package.ts';
import { type KubeObject, pathOf } from '../src/kube/objects.ts';
import { readText } from '../src/kube/transport.ts';
import { watch } from '../src/kube/watch.ts';
import { startStandIns } from '../test/support/argo-stand-ins.ts';
import { manifestOf } from '../test/support/experiments.ts';
import { Workspace } from '../test/support/petri.ts';
import { openConfig, type TestHub } from '../test/support/test-hub.ts';
import { seconds } from './figures.ts';
import { onHub } from './script.ts';

/** V8 keeps adding compiled code as functions get hot, so only `data` shows what the operator holds on to. */
export type Heap = { whole: number; data: number };

export type Rig = {
  /** Seconds from the first creation until every one is CleanedUp. */
  run(count: number): Promise<number>;
  peakMegabytes(): number;
  /** After a full collection. */
  heapMegabytes(): Promise<Heap>;
  stop(): Promise<void>;
};

const connections = 16;
const reportHeap = `import { getHeapCodeStatistics } from 'node:v8';
process.on('SIGUSR2', () => {
  gc();
  const code = getHeapCodeStatistics();
  console.log('heap', process.memoryUsage().heapUsed, code.code_and_metadata_size + code.bytecode_and_metadata_size);
});`;

/** Does the work for each index, sixteen at a time. */
export async function overConnections(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: connections }, worker));
}

export function freshName(): string {
  return `run-${Math.random().toString(36).slice(2, 10)}`;
}

/** `root` is the package whose operator runs. */
export async function startRig(hub: TestHub, root = packagePath(), settings: object = openConfig): Promise<Rig> {
  const workspace = new Workspace();
  const config = workspace.write('config.yaml', JSON.stringify(settings));
  const node = [
    process.execPath,
    '--expose-gc',
    '--import',
    `data:text/javascript,${encodeURIComponent(reportHeap)}`,
    join(root, 'bin', 'petri.js'),
  ];
  const operator = workspace.start(['operator', '--config', config, '--kubeconfig', hub.server.kubeconfigPath], node);
  const [standIns] = await Promise.all([startStandIns(hub.kube), operator.says(/"leading"/)]);

  const stopping = new AbortController();
  const waiting = new Map<string, () => void>();
  await new Promise<void>((synced) => {
    void watch(hub.kube, experiments, { signal: stopping.signal }, (event) => {
      if (event.type === 'synced') synced();
      if (event.type !== 'changed' || !isTrue(event.object.status, 'CleanedUp')) return;
      if (event.object.status?.verdict !== 'passed' && waiting.has(event.object.metadata.name))
        console.error(`A run did not pass: ${event.object.status?.message}`);
      else waiting.get(event.object.metadata.name)?.();
    });
  });
  const manifest = manifestOf('', onHub);

  return {
    run(count) {
      const names = Array.from({ length: count }, freshName);
      const done = names.map((name) => new Promise<void>((resolve) => waiting.set(name, resolve)));
      const create = (index: number): Promise<KubeObject> =>
        hub.kube.create({ ...manifest, metadata: { namespace: 'default', name: names[index] ?? '' } });
      return seconds(() => Promise.all([overConnections(count, create), ...done]));
    },
    peakMegabytes: () =>
      Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${operator.child.pid}/status`, 'utf8'))?.[1]) / 1024,
    heapMegabytes: () =>
      new Promise((resolve) => {
        const listen = (text: string): void => {
          const [, whole, code] = /^heap (\d+) (\d+)$/m.exec(text)?.map((bytes) => Number(bytes) / 2 ** 20) ?? [];
          if (whole === undefined || code === undefined) return;
          operator.child.stdout?.off('data', listen);
          resolve({ whole, data: whole - code });
        };
        operator.child.stdout?.on('data', listen);
        operator.child.kill('SIGUSR2');
      }),
    async stop() {
      stopping.abort();
      operator.child.kill('SIGTERM');
      await Promise.all([operator.finished, standIns.stop()]);
      await workspace.remove();
    },
  };
}

/** The API server's own count of writes so far, failed ones included, leases left out. */
export async function writesSoFar({ kube }: TestHub): Promise<number> {
  const metrics = await readText(await kube.transport.open({ path: '/metrics', accept: 'text/plain' }));
  const counted = metrics.matchAll(
    /^apiserver_request_total\{.*resource="(\w+)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE\w*)".*\} (\S+)$/gm,
  );
  return [...counted].reduce(
    (sum, [, resource, count]) => sum + (['leases', 'endpoints'].includes(resource ?? '') ? 0 : Number(count)),
    0,
  );
}

export async function deleteRecords({ kube }: TestHub): Promise<void> {
  await kube.transport.json({ method: 'DELETE', path: pathOf(experiments, { namespace: 'default' }), idleMs: 0 });
}
