import { type ClusterType, isShared } from '../../api/cluster.ts';
import type { Comparison } from '../../api/comparison.ts';
import { localDefaults } from '../../api/config.ts';
import type { Experiment, ExperimentSpec } from '../../api/experiment.ts';
import { annotations } from '../../api/names.ts';
import { isHeld, isVacated } from '../../api/status.ts';
import { nothingOnHub } from '../../manifests/resolve.ts';
import { hubLookup } from '../../operator/lookup.ts';
import { checkResultDir } from '../../results/folder.ts';
import { conclude, type ConcludeOptions, type Conclusion } from '../conclude.ts';
import { type Context, exitCodes, InputError, LeftoverError } from '../context.ts';
import { followOrEnd } from '../follow.ts';
import { type Hub, openHub, startHub } from '../hub.ts';
import { loadForRun, type Project } from '../load.ts';
import { Progress } from '../progress.ts';
import { isResultDir, keepSources, manifestFromResult } from '../rerun.ts';
import { comparisonFromResult } from '../run-comparison-again.ts';
import { checkComparisonDir } from '../run-comparison-folder.ts';
import { gateRules, seeComparison } from '../run-comparison.ts';
import { isResultFolder } from '../saved-result.ts';
import { submit } from '../submit.ts';
import { printable } from '../terminal.ts';

export type RunOptions = ConcludeOptions & { cluster?: ClusterType; failIf?: string[]; trials?: number };

/** `petri run`, and with `pauseAfter`, `petri deploy`. */
export async function run(context: Context, path: string, options: RunOptions, pauseAfter?: 'deploy'): Promise<number> {
  const project = isResultFolder(path)
    ? await recorded(context, path, options)
    : await loadForRun(context, path, options);
  const { manifest } = project;
  if (manifest.kind !== 'Experiment' && pauseAfter)
    throw new InputError(`${path} holds a ${manifest.kind}. Use petri run for that.`);
  if (manifest.kind !== 'Comparison' && options.failIf?.length)
    throw new InputError('--fail-if is for a Comparison. For an Experiment, use spec.hypothesis.');
  if (manifest.kind !== 'Comparison' && options.trials) throw new InputError('--trials is for a Comparison.');
  if (options.results && manifest.kind === 'Experiment') await checkResultDir(options.results);
  if (options.results && manifest.kind === 'Comparison') await checkComparisonDir(options.results);
  const rules = manifest.kind === 'Comparison' ? gateRules(manifest.spec, options.failIf) : [];
  await check(context, options, project);

  const signal = context.interruption();
  const progress = new Progress(context);
  const spec = manifest.kind === 'Experiment' ? manifest.spec : manifest.spec.template;
  // Ctrl-C also reaches the installers and Git, whose failure is then no error of its own.
  const unlessInterrupted = (error: unknown): never => {
    throw signal.aborted ? signal.reason : error;
  };
  let hub: Hub | undefined;
  try {
    const atOnce = manifest.kind === 'Comparison' ? manifest.spec.parallelism : 1;
    const clusters = manifest.kind === 'Schedule' ? 0 : localClusters(spec) * atOnce;
    hub = await startHub(context, options, {
      images: project.images,
      hubImages: project.hubImages,
      clusters,
      signal,
      progress: (text) => progress.show(text),
    }).catch(unlessInterrupted);
    const sources = keepSources(hub.snapshot);
    const prepared = await project.prepare(sources.snapshot).catch(unlessInterrupted);
    prepared.metadata.annotations = {
      ...prepared.metadata.annotations,
      ...(project.images.length > 0 && { [annotations.images]: project.images.join(',') }),
      ...(pauseAfter && { [annotations.pauseAfter]: pauseAfter }),
    };
    const conclusion = {
      context,
      options,
      hub,
      progress,
      interrupted: signal,
      keepSources: (folder: string) => sources.saveTo(folder),
    };
    if (prepared.kind === 'Schedule')
      return await (await import('../schedule.ts')).installSchedule(conclusion, prepared);
    if (prepared.kind === 'Comparison')
      return await seeComparison(conclusion, await submit<Comparison>(hub, prepared, progress, signal), rules);
    return await see(conclusion, await submit<Experiment>(hub, prepared, progress, signal));
  } catch (error) {
    if (error !== signal.reason) throw hub?.lost.aborted && !(error instanceof LeftoverError) ? hub.lost.reason : error;
    return exitCodes.interrupted;
  } finally {
    await hub?.close();
    progress.stop();
  }
}

/** Follows a run until its outcome is known. Ctrl-C ends the run, and the cleanup is awaited. */
export async function see(conclusion: Conclusion, experiment: Experiment): Promise<number> {
  const { interrupted } = conclusion;
  const done = ({ metadata, spec, status }: Experiment): boolean => {
    const paused = metadata.annotations?.[annotations.pauseAfter] === 'deploy' || !spec.workflow;
    const staying = isHeld(status) && !interrupted?.aborted && (paused || status?.verdict !== undefined);
    return isVacated(status) || staying;
  };
  return conclude(conclusion, await followOrEnd(conclusion, experiment, done));
}

/** A saved run, pinned to what it recorded. */
async function recorded({ stderr }: Context, folder: string, options: RunOptions): Promise<Project> {
  const rerun = await (isResultDir(folder) ? manifestFromResult(folder) : comparisonFromResult(folder));
  const { manifest, images, unpinned } = rerun;
  for (const each of unpinned) stderr.write(`Not pinned: ${printable(each)}\n`);
  const adapt = (saved: typeof manifest): typeof manifest => {
    const copy = structuredClone(saved);
    copy.metadata.namespace = options.namespace ?? copy.metadata.namespace;
    if (copy.kind === 'Comparison') copy.spec.trials = options.trials ?? copy.spec.trials;
    for (const { cluster } of (copy.kind === 'Comparison' ? copy.spec.template : copy.spec).targets)
      if (!isShared(cluster.type)) cluster.type = options.cluster ?? cluster.type;
    return copy;
  };
  // It carries all that it names, and was checked when it first ran.
  return {
    manifest: adapt(manifest),
    images,
    check: async () => undefined,
    prepare: async (snapshot) => adapt(await rerun.prepare(snapshot)),
  };
}

/** Before anything is created, the local hub included: one that is not running holds nothing to look up. */
async function check(context: Context, options: RunOptions, project: Project): Promise<void> {
  const hub = await openHub(context, options);
  try {
    const lookup = hub ? hubLookup(hub.kube, project.manifest.metadata.namespace ?? 'default') : nothingOnHub;
    await project.check({ lookup, config: (await hub?.config()) ?? localDefaults() });
  } finally {
    await hub?.close();
  }
}

function localClusters({ targets }: Pick<ExperimentSpec, 'targets'>): number {
  return targets.filter(({ cluster }) => cluster.type === 'local' && cluster.borrowFrom === undefined).length;
}
