import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { packagePath } from '../src/system/package.ts';
import { alternate, type Figure, seconds } from './figures.ts';

export async function commandLine(): Promise<Figure[]> {
  const petri = packagePath('bin', 'petri.js');
  // With this set, Node reads a file of certificates at every start, which would flatter both ratios.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const timed =
    (...args: string[]) =>
    async (): Promise<number> =>
      1000 * (await seconds(() => promisify(execFile)(process.execPath, args, { env })));
  const [baseline = [], help = [], validate = []] = await alternate(21, [
    timed('-e', '0'),
    timed(petri, '--help'),
    timed(petri, 'validate', packagePath('examples', 'hello-app')),
  ]);
  return [
    { work: 'petri --help', unit: 'ms', samples: help, against: 'node -e 0', baseline, limit: 2 },
    { work: 'petri validate on hello-app', unit: 'ms', samples: validate, against: 'node -e 0', baseline, limit: 6 },
  ];
}
