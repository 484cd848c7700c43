import { expect, test } from 'vitest';
import { folderWith, manifest, petriIn } from '../../test/support/user-files.ts';

const template = { targets: [{ name: 'app', cluster: { type: 'gke' } }], workflow: { template: 'noop' } };
const design = { template, variants: [{ name: 'a' }, { name: 'b' }], metrics: [{ name: 'p95', better: 'lower' }] };

test.each(['plan', 'validate'])("%s says that a Comparison's budget cannot be kept without prices", async (command) => {
  const root = folderWith({
    'with.yaml': manifest('Comparison', 'c', { ...design, budget: 5 }),
    'without.yaml': manifest('Comparison', 'c', design),
  });
  const said = async (file: string) => {
    const { out, err } = await petriIn(root, [command, `@${file}`]);
    return (out + err).split('\n').filter((line) => /budget.*price|price.*budget/.test(line));
  };
  expect(await said('with.yaml')).toHaveLength(1);
  expect(await said('without.yaml')).toEqual([]);
});
