// Trials may differ only by their variant: each gets the same sources and images, and a cluster with no trace of the last.
import { isShared } from '../../api/experiment/cluster.ts';
import { clip } from '../../api/conditions.ts';
import { areTargetsRemoved } from '../../api/experiment/status.ts';
import { wasAskedToEnd } from '../owned.ts';
import { lentTargets } from './children.ts';
import type { Draft, Ending } from './draft.ts';

/** Once a trial leaves a trace on a shared cluster, every later trial gets new clusters. */
export function recordTaint(draft: Draft): void {
  const { status, comparison } = draft;
  const last = status.trials.at(-1);
  if (!last?.uid || status.freshClusters || status.endedAt) return;
  const lent = lentTargets(comparison.spec).map(({ name }) => name);
  const taint = draft.childOf(last)?.status?.tainted?.find(({ target }) => lent.includes(target));
  if (taint)
    status.freshClusters = clip(
      `After trial ${last.number}, each trial gets new clusters, since target "${taint.target}" could not be reset: ${taint.reason}.`,
    );
}

/** Ends the holder of the shared clusters once the trial that spoilt them is off them. True until they are gone. */
export function awaitsHolderRemoval(draft: Draft): boolean {
  const { holder, trials } = draft.status;
  const child = draft.childOf(holder);
  if (!child || areTargetsRemoved(child.status)) return false;
  if (trials.some((trial) => !trial.cleanedUp && !areTargetsRemoved(draft.childOf(trial)?.status))) return false;
  if (!wasAskedToEnd(child)) draft.attempt({ type: 'end', owned: child, why: 'a trial changed its clusters for good' });
  return true;
}

/** Pins what the trials ran so far, and ends the comparison where they did not run under the same conditions. */
export function unequalConditions(draft: Draft): Ending | undefined {
  const { status, comparison } = draft;
  const shared = comparison.spec.template.targets.filter(({ cluster }) => isShared(cluster.type));
  for (const trial of status.trials) {
    const { sources = {}, images = {}, tainted = [] } = draft.childOf(trial)?.status ?? {};
    const taint = tainted.find(({ target }) => shared.some(({ name }) => name === target));
    if (taint) {
      const message = `On target "${taint.target}", one trial could reach the next: ${taint.reason}. Mount that path read-only, or give the target a cluster of its own.`;
      return { verdict: 'inconclusive', reason: 'TrialsNotIsolated', message };
    }
    const image = Object.keys(images).find((name) => (status.images?.[name] ?? images[name]) !== images[name]);
    if (image !== undefined) {
      const message = `The image ${image} changed under the comparison: trial ${trial.number} ran ${images[image]}, and an earlier one ${status.images?.[image]}. Name it by its digest.`;
      return { verdict: 'inconclusive', reason: 'ImageChanged', message };
    }
    // Only trials that ran side by side, before the first had ended, can differ in this.
    if (Object.keys(sources).some((key) => (status.sources?.[key] ?? sources[key]) !== sources[key])) {
      const message = `A source moved to another revision as trial ${trial.number} started. Run the comparison again.`;
      return { verdict: 'inconclusive', reason: 'SourceMoved', message };
    }
    if (Object.keys(images).length > 0) status.images = { ...status.images, ...images };
    if (Object.keys(sources).length > 0) status.sources = { ...status.sources, ...sources };
  }
  return undefined;
}
