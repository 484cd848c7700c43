// The end of a run, for `run`, `deploy`, `test` and `teardown` alike: results, the hub's release, and the receipt.
import { withCondition } from '../api/conditions.ts';
import type { Experiment } from '../api/experiment.ts';
import { type ExperimentStatus, isHeld, isSettled, type ReceiptItem } from '../api/status.ts';
import { resourceOf } from '../kube/objects.ts';
import type { Release } from '../lab/client.ts';
import { abandonedKind } from '../lifecycle/receipt.ts';
import { type Context, exitCodes, type HubOptions, printJson } from './context.ts';
import { follow, type Followed } from './follow.ts';
import { flagsFor, type Hub, isRemote, openHub } from './hub.ts';
import { completeResults, fetchResults, type Kept } from './keep-results.ts';
import type { Progress } from './progress.ts';
import { serviceAddresses } from './services.ts';
import { summaryJson, summaryText } from './summary.ts';

export type ConcludeOptions = HubOptions & { json?: boolean; results?: string };

export type Conclusion = {
  context: Context;
  options: ConcludeOptions;
  hub: Hub;
  progress: Progress;
  interrupted?: AbortSignal;
  /** Copies the run's local sources into its result folder. */
  keepSources?: (folder: string) => Promise<void>;
  /** For `teardown`, whose own success is the cleanup's, whatever the verdict was. */
  ignoreVerdict?: boolean;
};

const refusals = ['Invalid', 'Denied', 'ProviderMissing'];

export async function conclude(conclusion: Conclusion, seen: Experiment): Promise<number> {
  const { context, options, hub, progress } = conclusion;
  const fetched = await fetchResults(context, hub, seen, options.results);
  if (fetched.folder) await conclusion.keepSources?.(fetched.folder);
  const flags = flagsFor(options, seen.metadata.namespace);
  const services = isHeld(seen.status) ? await serviceAddresses(hub, seen, flags) : [];
  const experiment = await letGo(conclusion, seen);
  progress.stop();
  const kept = await completeResults(fetched, experiment);

  const exitCode = exitCodeOf(conclusion, experiment.status, kept);
  if (options.json) printJson(context, { ...summaryJson(experiment, kept, exitCode), services });
  else context.stdout.write(summaryText(context, options, experiment, kept, services));
  return exitCode;
}

/** Waits out the run's namespace only on a hub that stays. Where the hub goes, its removal is the confirmation. */
export async function letGo<T extends Followed>({ context, options, hub, progress }: Conclusion, seen: T): Promise<T> {
  const done = ({ status }: T): boolean => isSettled(status) || isHeld(status);
  let experiment = isRemote(options) ? await follow(hub, seen, progress, done) : seen;
  if (!isHeld(experiment.status) && hub.credentials) progress.show('Removing', 'letting go of the local hub');
  let release = await hub.close();
  if (!release.stopped && !done(experiment) && !isRemote(options)) {
    const again = await openHub(context, options);
    const same = await again?.kube.get(resourceOf(seen), experiment.metadata);
    if (again && same?.metadata.uid === experiment.metadata.uid)
      experiment = await follow(again, experiment, progress, done);
    release = (await again?.close()) ?? { ...release, stopped: true };
  }
  return release.stopped && experiment.status
    ? { ...experiment, status: withHubGone(experiment, experiment.status, release) }
    : experiment;
}

function withHubGone(run: Followed, status: ExperimentStatus, release: Release): ExperimentStatus {
  const spec = run.kind === 'Comparison' ? run.spec.template : run.spec;
  const { removed = [], pending = [], leftovers = [] } = status.cleanup ?? {};
  const inLab = ({ kind, target }: ReceiptItem): boolean =>
    kind !== abandonedKind &&
    (!target || spec.targets.some(({ name, cluster }) => name === target && ['local', 'hub'].includes(cluster.type)));
  const open = [...pending, ...leftovers];
  const left = [
    ...open.filter((item) => !inLab(item) && !pending.includes(item)),
    ...release.leftovers.map((reason) => ({ kind: 'Hub', name: 'local', reason })),
  ];
  const gone = open.filter((item) => !left.includes(item)).map((item) => ({ ...item, reason: undefined }));
  const hub = release.leftovers.length > 0 ? [] : [{ kind: 'Hub', name: 'local' }];
  const cleanup =
    left.length > 0
      ? ({ status: 'False', reason: 'Leftovers', message: 'Something was left behind; see the receipt.' } as const)
      : ({ status: 'True', reason: 'Removed', message: 'Everything that the run made is confirmed gone.' } as const);
  return {
    ...status,
    conditions: withCondition(status.conditions ?? [], { type: 'CleanedUp', ...cleanup }, Date.now()),
    timeline: { ...status.timeline, cleanedUp: new Date().toISOString() },
    cleanup: { removed: [...removed, ...gone, ...hub], pending: [], leftovers: left },
  };
}

export function exitCodeOf(
  { interrupted, ignoreVerdict }: Conclusion,
  status: ExperimentStatus | undefined,
  kept: Kept,
): number {
  if (status?.cleanup?.leftovers.length) return exitCodes.leftovers;
  if (interrupted?.aborted && status?.reason === 'Interrupted') return exitCodes.interrupted;
  // The Experiment was deleted, and its finalizer stripped, before the operator had its say.
  if (!isHeld(status) && !isSettled(status)) return exitCodes.leftovers;
  if (ignoreVerdict) return 0;
  if (refusals.includes(status?.reason ?? '')) return exitCodes.badInput;
  const code = status?.verdict ? exitCodes[status.verdict] : 0;
  return code === 0 && kept.problem ? exitCodes.error : code;
}
