// How a run stands, as the library returns it and as `--json` prints it.
import { costSoFar } from '../../api/cost.ts';
import { isHeld, timingsOf } from '../../api/experiment/status.ts';
import { failedSteps } from '../../results/collect/steps.ts';
import type { Outcome } from '../library/types.ts';
import type { SavedResults } from '../results/experiment-folder.ts';
import type { FinishedComparison, FinishedExperiment } from './finish.ts';
import type { Followed } from './followed.ts';

type Described = Outcome & Record<string, unknown>;

function commonFields({ kind, metadata, status }: Followed, saved: SavedResults): Outcome & { conditions: unknown } {
  return {
    kind,
    name: metadata.name,
    namespace: metadata.namespace,
    uid: metadata.uid,
    phase: status?.phase ?? 'Pending',
    verdict: status?.verdict ?? null,
    reason: status?.reason,
    message: status?.message,
    expiresAt: status?.expiresAt,
    metrics: {},
    comparisons: [],
    conditions: status?.conditions,
    cleanup: { held: isHeld(status), removed: [], pending: [], leftovers: [], ...status?.cleanup },
    failureLogs: saved.failures,
    results: saved.folder,
    resultsProblem: saved.problem,
    report: saved.report,
  };
}

export function outcomeOf(finished: FinishedExperiment | FinishedComparison): Described {
  return finished.kind === 'Experiment' ? experimentOutcome(finished) : comparisonOutcome(finished);
}

/** For `--json`, which has a Comparison's analysis at the top, as comparison.json does. */
export function outcomeJson(finished: FinishedExperiment | FinishedComparison): object {
  const { analysis, ...outcome } = outcomeOf(finished);
  return { ...outcome, ...analysis };
}

function experimentOutcome({ record, saved, services }: FinishedExperiment): Described {
  const { metadata, status } = record;
  return {
    ...commonFields(record, saved),
    metrics: saved.result?.metrics ?? status?.metrics ?? {},
    criteria: status?.criteria,
    breaches: saved.result?.breaches,
    gaps: saved.result?.gaps,
    failedSteps: failedSteps({ steps: saved.result?.steps ?? [], workflow: status?.workflowStatus }),
    timings: timingsOf(metadata.creationTimestamp, status?.timeline),
    targets: status?.targets,
    workflow: status?.workflowStatus,
    cost: status?.cost && { ...status.cost, total: costSoFar(status, Date.now()) ?? null },
    services,
  };
}

function comparisonOutcome({ record, saved, gate, verdict }: FinishedComparison): Described {
  const { status } = record;
  return {
    ...commonFields(record, saved),
    verdict: verdict ?? null,
    seed: status?.seed,
    progress: status?.progress,
    comparisons: status?.results?.comparisons ?? [],
    analysis: status?.results,
    gate,
    trials: status?.trials ?? [],
    cost: status?.cost,
  };
}
