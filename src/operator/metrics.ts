import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { phases } from '../api/experiment/status.ts';
import type { Gauges, Meter } from './operator.ts';

export function prometheusMeter(leading: () => boolean): Meter & { text(): Promise<string> } {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name: `petri_${name}`, help, labelNames, registers });

  const reconciles = new Histogram({
    name: 'petri_reconcile_seconds',
    help: 'Time per reconcile.',
    labelNames: ['controller', 'result'],
    registers,
  });
  const verdicts = new Counter({
    name: 'petri_verdicts_total',
    help: 'Runs judged.',
    labelNames: ['verdict'],
    registers,
  });
  const experiments = gauge('experiments', 'Experiments on the hub.', ['phase']);
  const leftovers = gauge('leftovers', 'Things that teardown has named as left behind.');
  const orphans = gauge('orphans', 'Things with no Experiment, at the last sweep.');
  const depth = gauge('queue_depth', 'Experiments waiting for a reconcile.');
  const leader = gauge('leader', 'Whether this replica leads.');
  let read: (() => Gauges) | undefined;

  return {
    reconciled: (controller, seconds, failed) =>
      reconciles.observe({ controller, result: failed ? 'error' : 'ok' }, seconds),
    judged: (verdict) => verdicts.inc({ verdict }),
    readFrom: (source) => void (read = source),
    text() {
      const now = read?.();
      const all = [...(now?.experiments ?? [])];
      for (const phase of phases)
        experiments.set({ phase }, all.filter(({ status }) => (status?.phase ?? 'Pending') === phase).length);
      leftovers.set(all.reduce((sum, { status }) => sum + (status?.cleanup?.leftovers.length ?? 0), 0));
      orphans.set(now?.orphans ?? 0);
      depth.set(now?.queueDepth ?? 0);
      leader.set(Number(leading()));
      return registry.metrics();
    },
  };
}
