// Trials may differ only by their variant: each gets the same sources and images, and a cluster with no trace of the last.
import { isShared } from '../../api/experiment/cluster.ts';
import { slotCount } from '../../api/comparison/design.ts';
import { clip } from '../../api/conditions.ts';
import { areTargetsRemoved } from '../../api/experiment/status.ts';
import { wasAskedToEnd } from '../owned.ts';
import { lentTargets } from './children.ts';
import type { Draft, Ending } from './draft.ts';

/** Once a trial leaves a trace on a shared cluster, every later trial gets new clusters. */
export function recordTaint(draft: Draft): void {
  const { status, comparison } = draft;
  if (status.freshClusters || status.endedAt) return;
  const lent = lentTargets(comparison.spec).map(({ name }) => name);
  for (const trial of status.trials.slice(-slotCount(comparison.spec)).filter(({ uid }) => uid)) {
    const taint = draft.childOf(trial)?.status?.tainted?.find(({ target }) => lent.includes(target));
    if (taint)
      status.freshClusters ??= clip(
        `After trial ${trial.number}, each trial gets new clusters, since target "${taint.target}" could not be reset: ${taint.reason}.`,
      );
  }
}

/** Ends the holders of the shared clusters once the trial that spoilt them is off them. True until they are gone. */
export function awaitsHolderRemoval(draft: Draft): boolean {
  const { trials } = draft.status;
  const children = draft.holders
    .flatMap((holder) => draft.childOf(holder) ?? [])
    .filter(({ status }) => !areTargetsRemoved(status));
  if (children.length === 0) return false;
  if (trials.some((trial) => !trial.cleanedUp && !areTargetsRemoved(draft.childOf(trial)?.status))) return false;
  for (const owned of children)
    if (!wasAskedToEnd(owned)) draft.attempt({ type: 'end', owned, why: 'a trial changed its clusters for good' });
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
