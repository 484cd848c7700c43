// Made-up results, for the tests of everything that reads them.
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { analyse } from '../../src/analysis/analyse.ts';
import { samplesOf } from '../../src/analysis/samples.ts';
import type { ComparisonResult, TrialResult } from '../../src/analysis/result.ts';
import { type Points, type Result, result } from '../../src/results/format.ts';

const start = Date.parse('2026-03-02T09:30:00Z');

export const at = (seconds: number): string => new Date(start + seconds * 1000).toISOString();

const span = (from: number, to: number) => ({ startedAt: at(from), finishedAt: at(to) });

const wave = (level: number, swing: number): Points =>
  Array.from({ length: 30 }, (_, i) => [
    start / 1000 + 20 + i,
    level * Math.min(1, 0.3 + i / 6) + swing * Math.sin(i * i),
  ]);

const durations = { min: 0.61, p50: 2.84, avg: 3.4, p90: 5.9, p95: 7.42, p99: 12.7, max: 31.5 };

/** A run that passed, with something in every part. Each `text` can be replaced, to see that it stays text. */
export function sampleRun(changes: Partial<Result> = {}, text = (plain: string): string => plain): Result {
  const k6 = (unit?: string) => ({ source: 'k6', unit });
  const queried = text('connections');
  const usage = (component: string, cpu: number, memory: number) => ({
    target: text('app'),
    component: text(component),
    cpu: { mean: cpu, max: cpu, points: wave(cpu, cpu / 12) },
    memory: { mean: memory, max: memory, points: wave(memory, memory / 90) },
  });
  return result.parse({
    formatVersion: 1,
    petriVersion: '0.1.0',
    name: text('gateway'),
    namespace: 'default',
    uid: '7c1d2f0e-5b3a-4c86-9f41-0a6e8d2b9c57',
    title: text('The gateway under steady load'),
    description: text('Twenty users request the front page through the gateway for 30 seconds.'),
    tags: [text('http')],
    createdAt: at(0),
    phase: 'Complete',
    verdict: 'passed',
    message: text('The workflow succeeded, and both criteria held.'),
    claim: text('The gateway answers 95% of requests within 10 ms, and drops none.'),
    criteria: [
      { metric: 'p95', operator: 'lt', value: 10, actual: 7.42, held: true, description: text('The latency budget') },
      { metric: 'error_rate', operator: 'lte', value: 0.001, actual: 0, held: true },
    ],
    metrics: { ...durations, rps: 5621.4, requests: 168_642, error_rate: 0, [queried]: 19.2 },
    metricDetails: {
      ...Object.fromEntries(Object.keys(durations).map((name) => [name, k6('ms')])),
      rps: k6('1/s'),
      requests: k6(),
      error_rate: k6('ratio'),
      [queried]: { source: 'prometheus', query: text('sum by (state) (connections)'), group: text('Gateway') },
    },
    series: [
      { metric: queried, labels: { state: text('active') }, points: wave(19, 1) },
      { metric: queried, labels: { state: 'idle' }, points: wave(4, 1) },
    ],
    usage: [usage('gateway', 0.62, 48e6), usage('web', 0.21, 12e6)],
    outputs: { [text('build')]: text('v1.4.2') },
    timeline: [
      { phase: 'provision', ...span(0, 8.2) },
      { phase: 'deploy', ...span(8.2, 14) },
      { phase: 'workflow', ...span(14, 54) },
      { phase: 'collect', ...span(54, 54.6) },
      { phase: 'teardown', ...span(54.6, 57) },
    ],
    workflow: { name: 'gateway-1a2b', template: text('load-test'), phase: 'Succeeded' },
    steps: [
      { id: 'a', name: 'main', type: 'Steps', phase: 'Succeeded', ...span(14, 54) },
      { id: 'b', name: text('warm-up'), parent: 'a', depth: 1, type: 'Pod', phase: 'Succeeded', ...span(14, 19) },
      { id: 'c', name: 'load', parent: 'a', depth: 1, type: 'Pod', phase: 'Succeeded', ...span(20, 53) },
    ],
    logs: [{ kind: 'step', name: text('load'), path: 'logs/load.log', bytes: 1840, step: 'c' }],
    artifacts: [{ name: text('summary'), path: 'artifacts/load/summary #1.json', bytes: 4210 }],
    targets: [
      {
        name: text('app'),
        type: 'local',
        clusterName: 'gateway-app-1a2b3c',
        kubernetesVersion: 'v1.34.3',
        nodes: [{ name: 'node', cpu: '2', memory: '8Gi', architecture: 'amd64' }],
        components: [
          {
            name: text('gateway'),
            namespace: 'default',
            health: 'Healthy',
            sources: [{ repoURL: text('https://git.example/gateway'), path: 'chart', revision: '4f2a9c1e'.repeat(5) }],
          },
        ],
        images: [{ image: text('petri.local/deb-haproxy'), digest: `sha256:${'9b1f03ce'.repeat(8)}` }],
      },
    ],
    manifest: { kind: 'Experiment', spec: { targets: [{ name: text('app'), components: [{ app: 'gateway' }] }] } },
    cleanup: {
      removed: [
        { kind: 'Application', namespace: 'argocd', name: text('gateway-app-1a2b3c'), target: 'app' },
        { kind: 'Cluster', name: 'gateway-app-1a2b3c', target: 'app' },
        { kind: 'Namespace', name: 'gateway-1a2b3c' },
      ],
    },
    ...changes,
  });
}

/** Two warm-up trials, then ten rounds in which the second variant's p95 is a fifth higher and its rps the same. */
export function sampleTrials(variants = ['direct', 'proxied']): TrialResult[] {
  return Array.from({ length: 11 * variants.length }, (_, index) => {
    const round = Math.floor(index / variants.length);
    const which = (index + round) % variants.length;
    return {
      number: index + 1,
      variant: variants[which]!,
      warmup: round === 0 || undefined,
      experiment: `proxy-${index + 1}`,
      outcome: 'passed',
      values: { p95: (7 + 1.4 * which) * (1 + 0.05 * Math.sin(index ** 2)), rps: 5600 + 90 * Math.cos(index ** 3) },
      startedAt: at(10 + 20 * index),
      finishedAt: at(29 + 20 * index),
    };
  });
}

export function sampleComparison(trials = sampleTrials(), changes: Partial<ComparisonResult> = {}): ComparisonResult {
  const metrics = changes.metrics ?? [
    { name: 'p95', unit: 'ms', better: 'lower', margin: 0.05 },
    { name: 'rps', unit: '1/s', better: 'higher', margin: 0.05 },
  ];
  const variants = changes.variants ?? [...new Set(trials.map(({ variant }) => variant))];
  return {
    formatVersion: 1,
    kind: 'Comparison',
    name: 'proxy',
    namespace: 'default',
    uid: '0b6f6c1a-2d0c-4f0e-8a55-6f1f3c7d9e21',
    verdict: 'passed',
    createdAt: at(0),
    endedAt: at(460),
    seed: 7,
    ...analyse(samplesOf(trials, metrics), metrics, { variants }),
    trials,
    receipt: sampleRun().cleanup!,
    manifest: {
      apiVersion: 'experiments.illm.io/v1alpha1',
      kind: 'Comparison',
      metadata: { name: 'proxy', namespace: 'default' },
      spec: { title: 'What does the proxy cost?' },
    },
    ...changes,
  };
}

export async function writeFolder(dir: string, files: Record<string, string | object>): Promise<string> {
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return dir;
}
