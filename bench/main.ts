// `npm run bench [GROUP...]`. docs/performance.md gives the method.
import { availableParallelism, loadavg } from 'node:os';
import { largeArtifact } from './artifact.ts';
import { commandLine } from './command-line.ts';
import { type Figure, formatFigures } from './figures.ts';
import { firstRun } from './first-run.ts';
import { longHistory } from './history.ts';
import { editLoop, helloApp, idleLab, trials } from './lab.ts';
import { crowdedHub, manyExperiments, oneExperiment, repeatedBursts } from './operator.ts';

const groups: Record<string, () => Promise<Figure[]>> = {
  cli: commandLine,
  one: oneExperiment,
  many: manyExperiments,
  bursts: repeatedBursts,
  crowded: crowdedHub,
  hello: helloApp,
  first: firstRun,
  trials,
  dev: editLoop,
  idle: idleLab,
  artifact: largeArtifact,
  history: longHistory,
};

process.env.PETRI_OFFLINE = '1';
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(groups);
const unknown = wanted.filter((name) => !Object.hasOwn(groups, name));
if (unknown.length > 0) {
  console.error(`There is no group ${unknown.join(', ')}. There are: ${Object.keys(groups).join(', ')}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} cores, load ${loadavg()[0]?.toFixed(1)} at the start`);
for (const name of wanted) console.log(`\n${formatFigures((await groups[name]?.()) ?? [])}`);
