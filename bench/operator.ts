import { setTimeout as sleep } from 'node:timers/promises';
import { experiments } from '../src/api/resources.ts';
import { noIsolation } from '../src/api/config/config.ts';
import { Workspace } from '../test/support/petri.ts';
import { openConfig, startTestHub, type TestHub } from '../test/support/test-hub.ts';
import { alternate, type Amount, type Figure, type Ratio, repeats, seconds } from './figures.ts';
import { buildReleased, releasedCommit } from './released.ts';
import { deleteRecords, freshName, type Heap, overConnections, type Rig, startRig, writesSoFar } from './rig.ts';
import { recordScript, type Script } from './script.ts';

const singles = 41;
const rounds = 15;
/** A run's Application is synced and let go, its Workflow finished, and its namespace emptied twice and finalized. */
const standInWrites = 6;

export function oneExperiment(): Promise<Figure[]> {
  return withHub(async (hub, script) => {
    const scripted = (): Promise<number> => seconds(() => script.play(hub.kube.transport, freshName()));
    const [baseline = [], samples = []] = await besideEmptyHub(scripted);
    return [
      {
        work: 'One experiment, creation to CleanedUp',
        unit: 'ms',
        samples,
        against: `its ${script.length} writes in order`,
        baseline,
        limit: 2,
      },
    ];
  });
}

type Burst = { time: number; writes: number; lateWrites: number };

async function burst(hub: TestHub, rig: Rig, count = 1000): Promise<Burst> {
  const before = await writesSoFar(hub);
  const time = await rig.run(count);
  const done = await sleep(1000).then(() => writesSoFar(hub));
  const lateWrites = (await sleep(3000).then(() => writesSoFar(hub))) - done;
  await deleteRecords(hub);
  return { time, writes: (done - before) / count - standInWrites, lateWrites };
}

/** The released operator makes no network policy, quota or default requests, so this one is measured without them too. */
export async function manyExperiments(): Promise<Figure[]> {
  const released = await buildReleased();
  const unisolated = { ...openConfig, policy: { ...openConfig.policy, isolation: noIsolation } };
  return withHub(async (hub) => {
    const fresh = (count: number, root?: string, config?: object): Promise<Burst> =>
      startRig(hub, root, config).then((rig) => burst(hub, rig, count).finally(() => rig.stop()));
    const [usual = [], old = [], bare = [], hundred = []] = await alternate(repeats, [
      () => fresh(1000),
      () => fresh(1000, released),
      () => fresh(1000, undefined, unisolated),
      () => fresh(100),
    ]);
    const times = (bursts: Burst[]): number[] => bursts.map(({ time }) => time);
    const against = { unit: 's', against: releasedCommit, baseline: times(old), limit: 0.75 };
    const writes = (bursts: Burst[]): Omit<Amount, 'work'> => ({
      unit: 'writes',
      samples: bursts.map((each) => each.writes),
      limit: 19,
    });
    return [
      { work: '1,000 experiments at once', samples: times(usual), ...against },
      { work: 'The same, without isolation', samples: times(bare), ...against },
      { work: 'The first', unit: 's', samples: times(usual), against: '100', baseline: times(hundred), limit: 11 },
      { work: 'Writes for each, with its creation and Events', ...writes(usual) },
      { work: 'The same, without isolation', ...writes(bare) },
      { work: `The same, by ${releasedCommit}`, ...writes(old), limit: undefined },
    ];
  });
}

export function repeatedBursts(): Promise<Figure[]> {
  return withHub((hub) =>
    withRig(hub, async (rig) => {
      const [lateWrites, heaps]: [number[], Heap[]] = [[], []];
      for (let round = 0; round < rounds; round++) {
        lateWrites.push((await burst(hub, rig)).lateWrites);
        heaps.push(await rig.heapMegabytes());
      }
      const most = [Math.max(...lateWrites)];
      return [
        { work: 'Writes in 3 s once they are done, at most', unit: 'writes', samples: most, limit: 0 },
        { work: `Peak resident memory, over ${rounds} rounds`, unit: 'MB', samples: [rig.peakMegabytes()], limit: 100 },
        { work: 'Heap after the last round', ...growth(heaps.map(({ whole }) => whole)) },
        { work: 'The same, without compiled code', ...growth(heaps.map(({ data }) => data)), limit: 1.05 },
      ];
    }),
  );
}

export function crowdedHub(): Promise<Figure[]> {
  return withHub(async (hub) => {
    await withRig(hub, (rig) => rig.run(1));
    await copyRecord(hub, 10_000);
    const { samples, baseline, memory } = await withRig(hub, async (rig) => {
      const [crowded = [], empty = []] = await besideEmptyHub(() => rig.run(1));
      return { samples: crowded, baseline: empty, memory: [rig.peakMegabytes()] };
    });
    const workspace = new Workspace();
    const list = async (): Promise<void> => {
      const { json } = await workspace.json('ls', '--kubeconfig', hub.server.kubeconfigPath);
      if (json.items.length < 10_000) throw new Error(`petri ls listed only ${json.items.length}`);
    };
    const [listing = []] = await alternate(repeats, [() => seconds(list)]);
    await workspace.remove();
    return [
      {
        work: 'One experiment, beside 10,000 finished',
        unit: 'ms',
        samples,
        against: 'on an empty hub',
        baseline,
        limit: 1.1,
      },
      { work: 'Peak resident memory with them', unit: 'MB', samples: memory },
      { work: 'petri ls of them', unit: 's', samples: listing },
    ];
  });
}

function growth(megabytes: number[]): Omit<Ratio, 'work'> {
  return { unit: 'MB', samples: megabytes.slice(-1), against: 'after the first', baseline: megabytes.slice(0, 1) };
}

/** Milliseconds for the work, then for one experiment on a hub of its own: in turns, after as many again to warm both. */
async function besideEmptyHub(work: () => Promise<number>): Promise<number[][]> {
  const samples = await withHub((hub) =>
    withRig(hub, (rig) => alternate(2 * singles, [() => sleep(20).then(work), () => sleep(20).then(() => rig.run(1))])),
  );
  return samples.map((times) => times.slice(singles).map((time) => time * 1000));
}

/** Finished records, as copies of a real one. */
async function copyRecord({ kube }: TestHub, count: number): Promise<void> {
  const [original] = await kube.list(experiments);
  if (!original?.status) throw new Error('there is no finished Experiment to copy');
  const { apiVersion, kind, spec, status } = original;
  await overConnections(count, async () => {
    const { metadata } = await kube.create({
      apiVersion,
      kind,
      metadata: { name: freshName(), namespace: 'default' },
      spec,
    });
    const { creationTimestamp = '' } = metadata as { creationTimestamp?: string };
    const expiresAt = new Date(Date.parse(creationTimestamp) + 86_400_000).toISOString().replace('.000', '');
    await kube.patch(experiments, metadata, { status: { ...status, expiresAt } }, 'status');
  });
}

async function withHub<T>(work: (hub: TestHub, script: Script) => Promise<T>): Promise<T> {
  const hub = await startTestHub();
  try {
    await hub.standIns.stop();
    return await work(hub, await recordScript(hub));
  } finally {
    await hub.stop();
  }
}

async function withRig<T>(hub: TestHub, work: (rig: Rig) => Promise<T>): Promise<T> {
  const rig = await startRig(hub);
  return work(rig).finally(() => rig.stop());
}
