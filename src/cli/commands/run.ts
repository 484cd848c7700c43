import type { ClusterType } from '../../api/cluster.ts';
import { type OperatorConfig, operatorConfig } from '../../api/config.ts';
import type { Experiment, ExperimentSpec } from '../../api/experiment.ts';
import { annotations } from '../../api/names.ts';
import { experiments } from '../../api/resources.ts';
import { isHeld, isVacated } from '../../api/status.ts';
import { nothingOnHub } from '../../manifests/resolve.ts';
import { hubLookup } from '../../operator/lookup.ts';
import { conclude, type ConcludeOptions, type Conclusion } from '../conclude.ts';
import { type Context, exitCodes, InputError } from '../context.ts';
import { follow, requestEnd } from '../follow.ts';
import { type Hub, openHub, startHub } from '../hub.ts';
import { loadForRun, type Project } from '../load.ts';
import { Progress } from '../progress.ts';
import { submit } from '../submit.ts';

export type RunOptions = ConcludeOptions & { cluster?: ClusterType; failIf?: string[] };

/** `petri run`, and with `pauseAfter`, `petri deploy`. */
export async function run(context: Context, path: string, options: RunOptions, pauseAfter?: 'deploy'): Promise<number> {
  const project = await loadForRun(context, path, options);
  const { manifest } = project;
  if (manifest.kind !== 'Experiment' && pauseAfter) throw new InputError(`${path} holds a ${manifest.kind}. Use petri run for that.`);
  if (manifest.kind !== 'Comparison' && options.failIf?.length) throw new InputError('--fail-if is for a Comparison. For an Experiment, use spec.hypothesis.');
  await check(context, options, project);

  const signal = context.interruption();
  const progress = new Progress(context);
  const spec = manifest.kind === 'Experiment' ? manifest.spec : manifest.spec.template;
  let hub: Hub | undefined;
  try {
    const clusters = manifest.kind === 'Schedule' ? 0 : localClusters(spec);
    hub = await startHub(context, options, { images: project.images, clusters, signal, progress: (text) => progress.show(text) });
    const prepared = await project.prepare(hub.snapshot);
    const notes = { ...prepared.metadata.annotations, [annotations.images]: project.images.join(',') || undefined, [annotations.pauseAfter]: pauseAfter };
    prepared.metadata = { ...prepared.metadata, annotations: JSON.parse(JSON.stringify(notes)) as Record<string, string> };
    const conclusion = { context, options, hub, progress, interrupted: signal };
    if (prepared.kind === 'Schedule') return await (await import('../schedule.ts')).installSchedule(conclusion, prepared);
    if (prepared.kind === 'Comparison') throw new InputError('Comparisons cannot be run yet.');
    return await see(conclusion, await submit<Experiment>(hub, prepared, progress, signal));
  } catch (error) {
    if (error !== signal.reason) throw hub?.lost.aborted ? hub.lost.reason : error;
    return exitCodes.interrupted;
  } finally {
    await hub?.close();
    progress.stop();
  }
}

/** Follows a run until its outcome is known. Ctrl-C ends the run, and the cleanup is awaited. */
export async function see(conclusion: Conclusion, experiment: Experiment): Promise<number> {
  const { context, hub, progress, interrupted } = conclusion;
  const end = (): void => {
    progress.show('Interrupted: cleaning up. Interrupt again to leave that to the operator');
    requestEnd(hub, experiments, experiment, 'interrupted').catch((error: Error) => context.stderr.write(`${error.message}\n`));
  };
  if (interrupted?.aborted) end();
  interrupted?.addEventListener('abort', end);
  const done = ({ metadata, spec, status }: Experiment): boolean => {
    const paused = metadata.annotations?.[annotations.pauseAfter] === 'deploy' || !spec.workflow;
    const staying = isHeld(status) && !interrupted?.aborted && (paused || status?.verdict !== undefined);
    return isVacated(status) || staying;
  };
  try {
    return await conclude(conclusion, await follow(hub, experiment, progress, done));
  } finally {
    interrupted?.removeEventListener('abort', end);
  }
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

function localDefaults(): OperatorConfig {
  return operatorConfig.parse({ images: { local: true } });
}

function localClusters({ targets }: Pick<ExperimentSpec, 'targets'>): number {
  return targets.filter(({ cluster }) => cluster.type === 'local' && cluster.borrowFrom === undefined).length;
}
