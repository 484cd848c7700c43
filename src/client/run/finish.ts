// The end of a run, for `run`, `deploy`, `test` and `teardown` alike: results, the hub's release, and the receipt.
import { withCondition } from '../../api/conditions.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { type ExperimentStatus, isHeld, isSettled, isVacated, type ReceiptItem } from '../../api/experiment/status.ts';
import type { Release } from '../../local-hub/client.ts';
import { abandonedKind } from '../../lifecycle/receipt.ts';
import { type Context, exitCodes, type HubOptions, printJson } from '../../cli/context.ts';
import { follow, followOrEnd } from './follow.ts';
import { flagsFor, type Hub, isRemote, openHub, settingsFor } from '../hub.ts';
import { completeResults, fetchResults, type Kept } from '../results/experiment-folder.ts';
import type { Progress } from '../../cli/output/progress.ts';
import { RunSaver } from '../results/run-saver.ts';
import { serviceAddresses } from '../services.ts';
import { summaryJson, summaryText } from '../../cli/output/summary.ts';
import { printable } from '../../cli/output/terminal.ts';
import { type Followed, goesWithHub, targetsOf, unconfirmed } from './unconfirmed.ts';

export type ConcludeOptions = HubOptions & { json?: boolean; results?: string; failIf?: string[] };

export type Conclusion = {
  context: Context;
  options: ConcludeOptions;
  hub: Hub;
  progress: Progress;
  interrupted?: AbortSignal;
  /** For `teardown`, whose own success is the cleanup's, whatever the verdict was. */
  ignoreVerdict?: boolean;
};

const refusals = ['Invalid', 'Denied', 'ProviderMissing'];
const unseen = 'Not confirmed gone before the record was deleted. petri sweep lists what remains.';

/** Follows a run until `done`, and has its results saved as they come. Ctrl-C ends the run. */
export async function followAndSave<T extends Followed>(
  conclusion: Conclusion,
  run: T,
  done: (latest: T) => boolean,
): Promise<{ saver: RunSaver; seen: T }> {
  const { context, options, hub, progress, interrupted, ignoreVerdict } = conclusion;
  const saver = await RunSaver.open(hub, settingsFor(context, options), run, options);
  if (ignoreVerdict) await saver.moveIfUnusable(options.results);
  else saver.askSupervisor();
  const later = `petri results ${run.metadata.name}${flagsFor(options, run.metadata.namespace)}`;
  const sayWhere = (): void =>
    progress.show(
      isRemote(options)
        ? `The hub keeps the results either way. To download them later: ${later}`
        : `The results go to ${saver.destination.folder} either way`,
    );
  try {
    const observed = (latest: T): boolean => (saver.observe(latest), done(latest));
    const following = followOrEnd(conclusion, run, observed);
    interrupted?.addEventListener('abort', sayWhere);
    return { saver, seen: await following };
  } catch (error) {
    progress.stop();
    const folder = await saver.abandon(hub);
    if (folder) context.stderr.write(`What the run had measured is in ${printable(folder)}\n`);
    throw error;
  } finally {
    interrupted?.removeEventListener('abort', sayWhere);
  }
}

export async function finishSaving({ stderr }: Context, saver: RunSaver, kept: Kept): Promise<void> {
  const { movedBecause } = saver.destination;
  if (movedBecause && kept.folder) stderr.write(printable(`${movedBecause} They are in ${kept.folder} instead.\n`));
  await saver.finish(kept);
}

export async function conclude(conclusion: Conclusion, saver: RunSaver, seen: Experiment): Promise<number> {
  const { context, options, hub, progress } = conclusion;
  await saver.catchUp();
  const fetched = await fetchResults(saver.source, seen, saver.destination);
  const flags = flagsFor(options, seen.metadata.namespace);
  const services = isHeld(seen.status) ? await serviceAddresses(hub, seen, flags) : [];
  const experiment = await letGo(conclusion, seen);
  progress.stop();
  const kept = await completeResults(fetched, experiment);
  await finishSaving(context, saver, kept);

  const exitCode = exitCodeOf(conclusion, experiment.status, kept);
  if (options.json) printJson(context, { ...summaryJson(experiment, kept, exitCode), services });
  else context.stdout.write(summaryText(context, options, experiment, kept, services));
  return exitCode;
}

/** Waits out the run's namespace only on a hub that stays. Where the hub goes, its removal is the confirmation. */
export async function letGo<T extends Followed>({ context, options, hub, progress }: Conclusion, seen: T): Promise<T> {
  const done = ({ status }: T): boolean => isSettled(status) || isHeld(status);
  let experiment = isRemote(options) && !done(seen) ? await follow(hub, seen, progress, done) : seen;
  if (!isHeld(experiment.status) && hub.credentials) progress.show('Removing', 'letting go of the local hub');
  let release = await hub.close();
  if (!release.stopped && !done(experiment) && !isRemote(options)) {
    const again = await openHub(context, options);
    try {
      if (again) experiment = await follow(again, experiment, progress, done);
    } finally {
      release = (await again?.close()) ?? { ...release, stopped: true };
    }
  }
  return release.stopped || !done(experiment) ? { ...experiment, status: lastStatus(experiment, release) } : experiment;
}

/** Completes the receipt where the operator cannot: the hub has gone, or the record was deleted while we looked away. */
function lastStatus(run: Followed, release: Release): ExperimentStatus {
  const status: ExperimentStatus = run.status ?? { phase: 'Pending' };
  const { removed = [], pending = unconfirmed(run, release.stopped), leftovers = [] } = status.cleanup ?? {};
  const wentWithHub = ({ kind, target }: ReceiptItem): boolean =>
    release.stopped &&
    kind !== abandonedKind &&
    (!target || targetsOf(run).some((each) => each.name === target && goesWithHub(each)));
  const open = [...pending, ...leftovers];
  // A vacated run waits only for its namespaces, and its finalizer keeps the record until they have gone.
  const stays = (item: ReceiptItem): boolean => !wentWithHub(item) && !(isVacated(status) && pending.includes(item));
  const left = [
    ...open.filter(stays).map((item) => (pending.includes(item) ? { ...item, reason: unseen } : item)),
    ...release.leftovers.map((reason) => ({ kind: 'Hub', name: 'local', reason })),
  ];
  const gone = open.filter((item) => !stays(item)).map((item) => ({ ...item, reason: undefined }));
  const hub = release.stopped && release.leftovers.length === 0 ? [{ kind: 'Hub', name: 'local' }] : [];
  const cleanup =
    left.length > 0
      ? ({ status: 'False', reason: 'Leftovers', message: 'Something was left behind; see the receipt.' } as const)
      : ({ status: 'True', reason: 'Removed', message: 'Everything that the run made is confirmed gone.' } as const);
  return {
    ...status,
    message: isConcluded(status) ? status.message : 'It was deleted before it had a verdict.',
    conditions: withCondition(status.conditions ?? [], { type: 'CleanedUp', ...cleanup }, Date.now()),
    timeline: { ...status.timeline, cleanedUp: new Date().toISOString() },
    cleanup: { removed: [...removed, ...gone, ...hub], pending: [], leftovers: left },
  };
}

/** A run with no workflow ends with no verdict. */
function isConcluded(status: ExperimentStatus | undefined): boolean {
  return status?.verdict !== undefined || status?.timeline?.collected !== undefined;
}

export function exitCodeOf(
  { interrupted, ignoreVerdict }: Conclusion,
  status: ExperimentStatus | undefined,
  kept: Kept,
): number {
  if (status?.cleanup?.leftovers.length) return exitCodes.leftovers;
  if (interrupted?.aborted && status?.reason === 'Interrupted') return exitCodes.interrupted;
  if (ignoreVerdict) return 0;
  // The Experiment was deleted, with no finalizer on it, before the operator had its say.
  if (!isHeld(status) && !isConcluded(status)) return exitCodes.error;
  if (refusals.includes(status?.reason ?? '')) return exitCodes.badInput;
  const code = status?.verdict ? exitCodes[status.verdict] : 0;
  return code === 0 && kept.problem ? exitCodes.error : code;
}
