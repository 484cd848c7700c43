import { setTimeout as sleep } from 'node:timers/promises';
import { experiments } from '../src/api/resources.ts';
import { Kube } from '../src/kube/client.ts';
import { Workspace } from '../test/support/petri.ts';
import { startTestHub, type TestHub } from '../test/support/test-hub.ts';
import { alternate, type Figure, type Ratio, repeats, seconds } from './figures.ts';
import { deleteRecords, freshName, type Heap, overConnections, type Rig, startRig, writesSoFar } from './rig.ts';
import { recordScript, type Script } from './script.ts';

const singles = 41;
const rounds = 5;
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

export function manyExperiments(): Promise<Figure[]> {
  return withHub(async (hub, script) => {
    const cleared = (work: () => Promise<number>) => (): Promise<number> => work().finally(() => deleteRecords(hub));
    const client = new Kube(hub.server.credentials);
    const scripted = (): Promise<number> =>
      seconds(() => overConnections(1000, () => script.play(client.transport, freshName())));
    const [baseline = []] = await alternate(repeats, [cleared(scripted)]);
    client.close();

    return withRig(hub, async (rig) => {
      const [samples, writes, idleWrites, heaps]: [number[], number[], number[], Heap[]] = [[], [], [], []];
      for (let round = 0; round < rounds; round++) {
        const before = await writesSoFar(hub);
        samples.push(await rig.run(1000));
        const done = await sleep(1000).then(() => writesSoFar(hub));
        writes.push((done - before) / 1000 - standInWrites);
        idleWrites.push((await sleep(3000).then(() => writesSoFar(hub))) - done);
        await deleteRecords(hub);
        heaps.push(await rig.heapMegabytes());
      }
      const [hundred = []] = await alternate(repeats, [cleared(() => rig.run(100))]);
      return [
        {
          work: '1,000 experiments at once',
          unit: 's',
          samples,
          against: 'their writes over 16 connections',
          baseline,
          limit: 1.3,
        },
        { work: 'The same', unit: 's', samples, against: '100 of them', baseline: hundred, limit: 11 },
        { work: 'Writes for each, with its creation and Events', unit: 'writes', samples: writes, limit: 25 },
        {
          work: 'Writes in 3 s once they are done, at most',
          unit: 'writes',
          samples: [Math.max(...idleWrites)],
          limit: 0,
        },
        { work: 'Peak resident memory, over all rounds', unit: 'MB', samples: [rig.peakMegabytes()], limit: 130 },
        { work: 'Heap after the fifth round', ...growth(heaps.map(({ whole }) => whole)), limit: 1.05 },
        { work: 'The same, without compiled code', ...growth(heaps.map(({ data }) => data)), limit: 1.05 },
      ];
    });
  });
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
