// `npm run precision [-- RUNS [slower|same]]`: how often, and how soon, `petri run --against` finds a service that has
// about 2% less throughput, and how often it finds a difference between identical revisions.
import { comparisonResult } from '../src/analysis/result.ts';
import { formatChange } from '../src/report/figures.ts';
import { table } from '../src/system/table.ts';
import { Workspace } from '../test/support/petri.ts';
import { commitAll } from '../test/support/repositories.ts';
import { hashingService } from '../test/support/hashing-service.ts';
import { seconds } from './figures.ts';

/** A request costs its hashes and about a tenth more for HTTP, so 2.3% more hashes are about 2% more work. */
const hashes = { before: 12_000, slower: 12_276, same: 12_000 };
const goalSeconds = 300;

const judged = comparisonResult.pick({ comparisons: true, summaries: true, cpuPerRequest: true });

async function compare(kind: 'slower' | 'same'): Promise<{ row: string[]; isGood: boolean }> {
  const workspace = new Workspace();
  const write = (count: number): void => {
    for (const [path, text] of Object.entries(hashingService(count))) workspace.write(`repository/${path}`, text);
  };
  try {
    write(hashes.before);
    commitAll(`${workspace.dir}/repository`);
    write(hashes[kind]);
    const limit = `${kind === 'same' ? goalSeconds : 2 * goalSeconds}s`;
    let output = { stdout: '', stderr: '' };
    const took = await seconds(async () => {
      output = await workspace.petri('run', 'repository', '--against', 'main', '--time-limit', limit, '--json');
    });
    const { data } = judged.safeParse(JSON.parse(output.stdout || '{}'));
    if (!data) throw new Error(`petri gave no comparison:\n${output.stderr}${output.stdout}`);
    const verdicts = data.comparisons.map(({ verdict }) => verdict);
    const changes = data.comparisons.map(
      ({ metric, change = NaN, interval = [], verdict }) =>
        `${metric} ${formatChange(change)} (${interval.map(formatChange).join(' to ')}) ${verdict}`,
    );
    const cpu = `CPU time ${formatChange(data.cpuPerRequest?.at(-1)?.change ?? NaN)}`;
    const isGood =
      kind === 'slower'
        ? verdicts.every((verdict) => verdict === 'worse') && took <= goalSeconds
        : !verdicts.includes('worse') && !verdicts.includes('better');
    return { row: [kind, `${Math.round(took)} s`, `${data.summaries[0]?.n} rounds`, ...changes, cpu], isGood };
  } finally {
    await workspace.remove();
  }
}

const [count = '10', only] = process.argv.slice(2);
const runs = Number(count);
for (const kind of (['slower', 'same'] as const).filter((each) => each === (only ?? each))) {
  let good = 0;
  for (let run = 0; run < runs; run++) {
    const { row, isGood } = await compare(kind);
    process.stdout.write(table([row]));
    good += Number(isGood);
  }
  const [words, goal] =
    kind === 'slower' ? [`judged worse within ${goalSeconds} s`, 0.8] : ['neither better nor worse', 0.9];
  console.log(`${good} of ${runs} were ${words}. The goal is ${10 * goal} of 10.\n`);
  if (good < goal * runs) process.exitCode = 1;
}
