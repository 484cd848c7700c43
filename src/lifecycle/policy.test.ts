import { expect, test } from 'vitest';
import { operatorConfig } from '../api/config/config.ts';
import { hourlyCost } from '../api/cost.ts';
import type { ClusterSpec } from '../api/experiment/cluster.ts';
import { policyProblems } from './policy.ts';

const part = { apiVersion: 'example.test/v1', kind: 'Thing', plural: 'things', ready: { condition: 'Ready' } };
const config = operatorConfig.parse({
  policy: { maxNodes: 5, templates: { eks: { namespaces: ['perf-*'], maxNodes: 3, machineTypes: ['small'] } } },
  providers: {
    templates: {
      eks: { defaults: { machineType: 'small' }, objects: [{ ...part, spec: { nodes: '${nodeCount}' } }] },
      fixed: { objects: [part] },
    },
  },
  prices: { templates: { eks: 0.1, fixed: 2 }, machines: { small: { standard: 0.5 } } },
});
const specOf = (cluster: Partial<ClusterSpec>) =>
  ({ targets: [{ name: 'app', cluster: { type: 'template', ...cluster } }] }) as Parameters<typeof policyProblems>[0];

test.for<[Partial<ClusterSpec>, string, string?]>([
  [{ template: 'eks', nodeCount: 3 }, 'perf-a'],
  [{ template: 'eks' }, 'default', 'does not allow the template "eks" in the namespace'],
  [{ template: 'eks', nodeCount: 4 }, 'perf-a', 'limit of 3'],
  [{ template: 'eks', machineType: 'huge' }, 'perf-a', 'does not allow huge'],
  [{ template: 'fixed', nodeCount: 6 }, 'default', "this hub's limit of 5"],
  [{ type: 'vcluster' }, 'default', 'policy.hubTargetNamespaces'],
])('%j in the namespace %s', ([cluster, namespace, words]) => {
  const messages = policyProblems(specOf(cluster), namespace, config).map(({ message }) => message);
  expect(messages).toEqual(words ? [expect.stringContaining(words)] : []);
});

test.for<[Partial<ClusterSpec>, number?]>([
  [{ template: 'eks', nodeCount: 3 }, 1.6],
  [{ template: 'eks', spot: true }],
  [{ template: 'fixed' }, 2],
  [{ template: 'other' }],
])('an hour of %j costs %s', ([cluster, hourly]) => {
  expect(hourlyCost(specOf(cluster), config.prices, config.providers).hourly).toBe(hourly);
});
