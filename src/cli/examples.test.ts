import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { assess, leftoversIn, printed } from '../../scripts/scenario-checks.ts';
import { folderWith, petriIn } from '../../test/support/user-files.ts';
import { packagePath } from '../system/package.ts';
import { filesUsedBy } from '../manifests/project.ts';

const examples = packagePath('examples');
const names = readdirSync(examples, { withFileTypes: true })
  .filter((entry) => entry.isDirectory() && entry.name !== 'components')
  .map(({ name }) => name);

describe.each(names)('%s', (name) => {
  test('validates with no warning, and plans a workflow that needs no registry', async () => {
    const root = folderWith({});
    expect(await petriIn(root, ['validate', join(examples, name)])).toMatchObject({ code: 0, err: '' });

    const plan = await petriIn(root, ['plan', join(examples, name)]);
    expect(plan).toMatchObject({ code: 0, err: '' });
    expect(parseAllDocuments(plan.out).map((document) => document.get('kind'))).toContain('Workflow');
    const sources = (await filesUsedBy(join(examples, name))).map((file) => readFileSync(file, 'utf8'));
    const images = [plan.out, ...sources].join('\n').match(/(?<=^\s*image: )\S+/gm) ?? [];
    expect(images).not.toEqual([]);
    expect(images.filter((image) => !image.startsWith('petri.local/'))).toEqual(
      name === 'cloud-smoke' ? ['busybox:1.37.0'] : [],
    );
  });

  test('is copied by init into a folder that validates by itself', async () => {
    const root = folderWith({});
    expect(await petriIn(root, ['init', join(root, 'copy'), '--from', name])).toMatchObject({ code: 0 });
    expect(await petriIn(root, ['validate', join(root, 'copy')])).toMatchObject({ code: 0, err: '' });
    expect(existsSync(join(root, 'copy/README.md'))).toBe(true);
  });
});

test.for(['gke', 'talos', 'vcluster'])(
  'cloud-smoke validates and plans with --cluster %s, on public images',
  async (type) => {
    const [root, example] = [folderWith({}), join(examples, 'cloud-smoke')];
    expect(await petriIn(root, ['validate', example, '--cluster', type])).toMatchObject({ code: 0, err: '' });
    const plan = await petriIn(root, ['plan', example, '--cluster', type]);
    expect(plan).toMatchObject({ code: 0, out: expect.stringContaining(`petri-${type}-cloud-smoke`) });
    expect(plan.err).not.toContain('petri.local');
  },
);

test('the catalogue lists all nineteen examples', () => {
  const listed = readFileSync(join(examples, 'README.md'), 'utf8').match(/(?<=^\| \[)[-\w]+/gm) ?? [];
  expect(names).toHaveLength(19);
  expect(listed.toSorted()).toEqual(names.toSorted());
});

test('every shared Component and template is used by an example', async () => {
  const used = (await Promise.all(names.map((name) => filesUsedBy(join(examples, name))))).flat();
  const shared = readdirSync(join(examples, 'components'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.yaml'))
    .map((path) => join(examples, 'components', path));
  expect(shared.filter((file) => !used.includes(file))).toEqual([]);
});

describe('the scenario runner', () => {
  const passed = { exitCode: 0, verdict: 'passed' };

  test('accepts only a run that passed and has metrics', () => {
    const good = { ...passed, metrics: { p95: 3 }, criteria: [{ metric: 'p95', actual: 3 }] };
    expect(assess(printed.parse(good))).toEqual({ metrics: 1, headline: 'p95 3', problems: [] });
    expect(assess(printed.parse(passed)).problems).toEqual(['it gave no metrics']);
    const failed = { ...good, exitCode: 1, verdict: 'failed', message: 'Too slow.' };
    expect(assess(printed.parse(failed)).problems).toEqual(['exit code 1: Too slow.']);
  });

  test('names each trial that is missing, failed or without a value', () => {
    const trials = [
      { outcome: 'passed', values: { rps: 1 } },
      { outcome: 'passed', values: {} },
      { outcome: 'failed', message: 'No answer.' },
    ].map((trial, index) => ({ number: index + 1, variant: 'a', experiment: 'x', ...trial }));
    const metrics = [{ name: 'rps', better: 'higher', margin: 0.05 }];
    expect(assess(printed.parse({ ...passed, metrics, trials }), 4).problems).toEqual([
      'it ran 3 of 4 trials',
      'trial 2 (a) gave no rps',
      'trial 3 (a) did not pass: No answer.',
    ]);
  });

  test('counts what is still being removed as left behind', () => {
    const cleanup = { held: false, removed: [], pending: [{ kind: 'Namespace', name: 'x' }], leftovers: [] };
    expect(leftoversIn(printed.parse({ ...passed, cleanup }))).toEqual(['Namespace x']);
  });
});
