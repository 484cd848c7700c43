// A stand-in for the Experiment operator: the statuses that a parent sees of its child, one step at a time.
import { conditionOf } from '../../src/api/conditions.ts';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { type ExperimentStatus, isHeld, type ReceiptItem, type Verdict } from '../../src/api/experiment/status.ts';
import { isFinished, wasAskedToEnd } from '../../src/lifecycle/owned.ts';

export type Script = {
  verdict?: Verdict;
  message?: string;
  metrics?: Record<string, number>;
  leftovers?: ReceiptItem[];
  /** What the trial ran and left. */
  record?: Pick<ExperimentStatus, 'sources' | 'images' | 'tainted'>;
};

export type Step = { status?: Partial<ExperimentStatus>; metadata?: { finalizers: string[] } };

/** The next merge patch, or nothing where it rests. A cluster of its own costs 3600 an hour, or one a second. */
export function nextStep(experiment: Experiment, script: Script, now: number): Step | undefined {
  const { spec, status, metadata } = experiment;
  const at = new Date(now).toISOString();
  const times = status?.timeline ?? {};
  const owned = spec.targets.filter(({ cluster }) => !cluster.borrowFrom && cluster.type !== 'hub');
  const to = (reason: string, change: Partial<ExperimentStatus>): Step => {
    const truth = reason === 'Removed' ? 'True' : 'False';
    return {
      status: {
        ...change,
        conditions: [{ type: 'CleanedUp', status: truth, reason, message: reason, lastTransitionTime: at }],
      },
    };
  };
  const end = (verdict: Verdict, reason: string, message = reason): Step =>
    to(spec.keepOnFailure && verdict === 'failed' && reason !== 'Interrupted' ? 'Held' : 'Collecting', {
      verdict,
      reason,
      message,
      metrics: script.metrics,
      ...script.record,
      timeline: { ended: at, collected: at },
    });

  if (isFinished(experiment)) return undefined;
  if (times.cleanedUp) return { metadata: { finalizers: [] } };
  if (!times.admitted) {
    const cost = { currency: 'USD', hourly: 3600 * owned.length };
    return to('InUse', { phase: 'Running', message: 'Running.', cost, timeline: { admitted: at } });
  }
  if (!times.ended && wasAskedToEnd(experiment)) return end('failed', 'Interrupted');
  if (!times.ended && (spec.workflow || script.verdict))
    return end(script.verdict ?? 'passed', 'Scripted', script.message);
  if (isHeld(status) && !wasAskedToEnd(experiment)) return undefined;
  if (!times.ended) return to('Held', {});
  if (!times.teardown) return to('Removing', { timeline: { teardown: at } });

  const { leftovers = [] } = script;
  const removed = owned.map(({ name }) => ({ kind: 'Cluster', name: `${metadata.name}-${name}`, target: name }));
  const pending = [{ kind: 'Namespace', name: metadata.name }];
  if (leftovers.length > 0) {
    if (conditionOf(status, 'CleanedUp')?.reason === 'Leftovers') return undefined;
    const cleanedUp = leftovers.every(({ kind }) => kind === 'Workloads') ? at : undefined;
    return to('Leftovers', { cleanup: { removed, pending: [], leftovers }, timeline: { clustersGone: at, cleanedUp } });
  }
  return times.clustersGone
    ? to('Removed', {
        cleanup: { removed: [...removed, ...pending], pending: [], leftovers },
        timeline: { cleanedUp: at },
      })
    : to('AwaitingNamespace', { cleanup: { removed, pending, leftovers }, timeline: { clustersGone: at } });
}
