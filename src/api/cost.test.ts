import { describe, expect, it } from 'vitest';
import type { ClusterSpec } from './experiment/cluster.ts';
import { pricesConfig, providersConfig } from './config/providers.ts';
import { costSoFar, formatCost, hourlyCost, nodesOf } from './cost.ts';

const prices = pricesConfig.parse({
  currency: 'EUR',
  clusters: { gke: 0.1, talos: 0.02, kind: 0 },
  machines: { 'e2-standard-4': { standard: 0.04, spot: 0.01 }, big: { standard: 1 } },
});

function specOf(...clusters: ClusterSpec[]) {
  return { targets: clusters.map((cluster, index) => ({ name: `t${index}`, cluster, selfHeal: true })) };
}

describe('the hourly cost', () => {
  it.for<[ClusterSpec[], number]>([
    [[{ type: 'gke', nodeCount: 3 }], 0.22],
    [
      [
        { type: 'gke', spot: true },
        { type: 'gke', machineType: 'big' },
      ],
      1.21,
    ],
    [[{ type: 'talos', nodeCount: 2, spot: true }], 0.16],
    [[{ type: 'kind' }, { type: 'hub' }, { type: 'gke', machineType: 'rare', borrowFrom: 'holder' }], 0],
  ])('of %j is %d', ([clusters, hourly]) => {
    expect(hourlyCost(specOf(...clusters), prices)).toEqual({ currency: 'EUR', hourly });
  });

  it.for<ClusterSpec>([
    { type: 'gke', machineType: 'rare' },
    { type: 'gke', machineType: 'constructor' },
    { type: 'gke', preemptible: true },
    { type: 'local' },
  ])('is unknown, and not the sum of the rest, with %j', (cluster) => {
    expect(hourlyCost(specOf({ type: 'gke' }, cluster), prices)).toEqual({ currency: 'EUR' });
  });

  it('is unknown with no table', () => {
    expect(hourlyCost(specOf({ type: 'hub' }), undefined).hourly).toBeUndefined();
  });

  it("uses the admin's default machine and disk", () => {
    const providers = providersConfig.parse({ gke: { project: 'p', machineType: 'big', diskSizeGb: 100 } });
    expect(hourlyCost(specOf({ type: 'gke' }), { ...prices, diskGb: 0.001 }, providers).hourly).toBe(1.2);
  });
});

it('counts cost from admission until the clusters are gone', () => {
  const cost = { currency: 'USD', hourly: 2 };
  const admitted = '2030-01-01T10:00:00Z';
  const now = new Date('2030-01-01T13:00:00Z');
  expect(costSoFar({ cost }, now)).toBe(0);
  expect(costSoFar({ cost, timeline: { admitted } }, now)).toBe(6);
  expect(costSoFar({ cost, timeline: { admitted, clustersGone: '2030-01-01T10:30:00Z' } }, now)).toBe(1);
  expect(costSoFar({ cost: { currency: 'USD' }, timeline: { admitted } }, now)).toBeUndefined();
});

it('never prints an unknown or a tiny cost as zero', () => {
  expect([undefined, 0.004, 0, 1.256].map((amount) => formatCost(amount))).toEqual([
    'unknown',
    '<0.01 USD',
    '0.00 USD',
    '1.26 USD',
  ]);
});

it('counts control planes as nodes, and nothing that is shared or borrowed', () => {
  const clusters: ClusterSpec[] = [
    { type: 'talos', nodeCount: 2 },
    { type: 'kind', nodeCount: 2 },
    { type: 'kind' },
    { type: 'local', nodeCount: 9 },
    { type: 'hub' },
    { type: 'gke', borrowFrom: 'holder' },
  ];
  expect(clusters.map(nodesOf)).toEqual([5, 3, 1, 1, 0, 0]);
});
