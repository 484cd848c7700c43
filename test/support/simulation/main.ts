// `npm run simulate -- [COUNT [FIRST_SEED]]`: runs that many lifecycles, a share on each core.
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import { simulateSeeds, type Tally } from './lifecycles.ts';

if (isMainThread) {
  const [count = 1_000_000, first = 1] = process.argv.slice(2).map(Number);
  const share = Math.ceil(count / availableParallelism());
  const starts = Array.from({ length: Math.ceil(count / share) }, (_, index) => first + index * share);
  const tallies = await Promise.all(
    starts.map(async (start) => {
      const seeds = [start, Math.min(start + share, first + count) - 1];
      const [tally] = await once(new Worker(new URL(import.meta.url), { workerData: seeds }), 'message');
      return tally as Tally;
    }),
  );
  for (const kind of new Set(tallies.flatMap((tally) => Object.keys(tally)))) {
    const sum = (field: 'lifecycles' | 'crashes') => tallies.reduce((all, each) => all + (each[kind]?.[field] ?? 0), 0);
    console.log(`${kind}: ${sum('lifecycles')} lifecycles, ${sum('crashes')} crashes`);
  }
  console.log('No leak, no false pass, and no trial or scheduled run lost or counted twice.');
} else {
  // Nothing reads the stacks of the simulated hub's refusals, and they cost more than the rest of a step.
  Error.stackTraceLimit = 0;
  parentPort!.postMessage(await simulateSeeds(...(workerData as [number, number])));
}
