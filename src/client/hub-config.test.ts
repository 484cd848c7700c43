import { expect, test } from 'vitest';
import { hubConfigFrom } from './hub-config.ts';

function read(text?: string) {
  const unread: string[] = [];
  const config = hubConfigFrom(text, (message) => unread.push(/cannot read (\S+)/.exec(message)![1]!));
  return { config, unread: unread.sort() };
}

test("a newer hub's settings are named, and its limits still apply", () => {
  const { config, unread } = read(`
policy: {maxNodes: 2, maxGpus: 1, clusterTypes: [eks, gke, aks], podSecurity: strictest}
catalog: {oci: registry.example.com/catalog}
keepResultsFor: 30d`);
  expect(config.policy).toMatchObject({ maxNodes: 2, clusterTypes: ['gke'], podSecurity: 'baseline' });
  expect(unread).toEqual([
    'catalog',
    'keepResultsFor',
    'policy.clusterTypes[0]',
    'policy.clusterTypes[1]',
    'policy.maxGpus',
    'policy.podSecurity',
  ]);
});

test('no configuration gives the defaults, and one that is no map of settings is an error', () => {
  expect(read()).toMatchObject({ config: { policy: { repositories: ['*'] } }, unread: [] });
  expect(() => read('[a')).toThrow(/not valid YAML/);
  expect(() => read('- a')).toThrow(/not a map of settings/);
});
