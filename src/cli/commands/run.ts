import type { Comparison } from '../../api/comparison/comparison.ts';
import { localDefaults } from '../../api/config/config.ts';
import { type ClusterType, isShared } from '../../api/experiment/cluster.ts';
import type { Experiment, ExperimentSpec } from '../../api/experiment/experiment.ts';
import { isHeld, isVacated } from '../../api/experiment/status.ts';
import { annotations } from '../../api/names.ts';
import { experimentSpecOf } from '../../api/run-manifest.ts';
import { type Hub, openHub, settingsFor, startHub } from '../../client/hub.ts';
import { loadForRun, type Project } from '../../client/load.ts';
import { runAgain } from '../../client/rerun/run-again.ts';
import { checkDestination } from '../../client/results/run-saver.ts';
import { isResultFolder } from '../../client/results/saved-result.ts';
import { gateRules } from '../../client/run/comparison-gate.ts';
import { conclude, type ConcludeOptions, type Conclusion, followAndSave } from '../../client/run/finish.ts';
import { submit } from '../../client/run/submit.ts';
import { seeComparison } from '../../client/run/wait.ts';
import { readSecrets } from '../../client/secrets/workflow-secrets.ts';
import { nothingOnHub } from '../../manifests/resolve.ts';
import { hubLookup } from '../../operator/lookup.ts';
import { InputError, LeftoverError } from '../../system/errors.ts';
import { type Context, exitCodes } from '../context.ts';
import { Progress } from '../output/progress.ts';
import { printable } from '../output/terminal.ts';

export type RunOptions = ConcludeOptions & { cluster?: ClusterType; trials?: number };

/** `petri run`, and with `pauseAfter`, `petri deploy`. */
export async function run(context: Context, path: string, options: RunOptions, pauseAfter?: 'deploy'): Promise<number> {
  const project = isResultFolder(path)
    ? await recorded(context, path, options)
    : await loadForRun(context, path, options);
  const { manifest } = project;
  await checkFlags(path, manifest, options, pauseAfter);
  await check(context, options, project);
  const secrets = await readSecrets(context, manifest);

  const signal = context.interruption();
  const progress = new Progress(context);
  const spec = experimentSpecOf(manifest);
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
    hub.snapshots?.use(manifest.metadata.namespace ?? 'default');
    const prepared = await project.prepare(hub.snapshot).catch(unlessInterrupted);
    if (hub.credentials) {
      const { buildNeededAddons } = await import('../../client/run/needed-addons.ts');
      const installer = {
        settings: settingsFor(context, options),
        progress: (text: string) => progress.show(text),
        signal,
      };
      await buildNeededAddons(installer, prepared).catch(unlessInterrupted);
    }
    prepared.metadata.annotations = {
      ...prepared.metadata.annotations,
      ...hub.snapshots?.annotations(),
      ...(project.images.length > 0 && { [annotations.images]: project.images.join(',') }),
      ...(pauseAfter && { [annotations.pauseAfter]: pauseAfter }),
    };
    const conclusion = { context, options, hub, progress, interrupted: signal };
    if (prepared.kind === 'Schedule')
      return await (await import('../../client/run/schedule.ts')).installSchedule(conclusion, prepared, secrets);
    if (prepared.kind === 'Comparison')
      return await seeComparison(conclusion, await submit<Comparison>(hub, prepared, progress, signal, secrets));
    return await see(conclusion, await submit<Experiment>(hub, prepared, progress, signal, secrets));
  } catch (error) {
    if (error !== signal.reason) throw hub?.lost.aborted && !(error instanceof LeftoverError) ? hub.lost.reason : error;
    return exitCodes.interrupted;
  } finally {
    await hub?.close();
    progress.stop();
  }
}

async function checkFlags(
  path: string,
  manifest: Project['manifest'],
  options: RunOptions,
  pauseAfter?: 'deploy',
): Promise<void> {
  if (manifest.kind !== 'Experiment' && pauseAfter)
    throw new InputError(`${path} holds a ${manifest.kind}. Use petri run for that.`);
  if (manifest.kind !== 'Comparison' && options.failIf?.length)
    throw new InputError('--fail-if is for a Comparison. For an Experiment, use spec.hypothesis.');
  if (manifest.kind !== 'Comparison' && options.trials) throw new InputError('--trials is for a Comparison.');
  const measures = manifest.kind === 'Comparison' || (manifest.kind === 'Experiment' && manifest.spec.workflow);
  if (manifest.kind !== 'Schedule' && (options.results !== undefined || (measures && !pauseAfter)))
    await checkDestination(manifest.kind, options.results);
  if (manifest.kind === 'Comparison') gateRules(manifest.spec, options.failIf);
}

/** Follows a run until its outcome is known. Ctrl-C ends the run, and the cleanup is awaited. */
export async function see(conclusion: Conclusion, experiment: Experiment): Promise<number> {
  const { interrupted } = conclusion;
  const done = ({ metadata, spec, status }: Experiment): boolean => {
    const paused = metadata.annotations?.[annotations.pauseAfter] === 'deploy' || !spec.workflow;
    const staying = isHeld(status) && !interrupted?.aborted && (paused || status?.verdict !== undefined);
    return isVacated(status) || staying;
  };
  const { saver, seen } = await followAndSave(conclusion, experiment, done);
  return conclude(conclusion, saver, seen);
}

/** A saved run, pinned to what it recorded. */
async function recorded(context: Context, folder: string, options: RunOptions): Promise<Project> {
  const rerun = await runAgain(context, folder);
  const { manifest, images, unpinned } = rerun;
  for (const each of unpinned) context.stderr.write(`Not pinned: ${printable(each)}\n`);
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
