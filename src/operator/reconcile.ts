import type { Experiment } from '../api/experiment.ts';
import { finalizer } from '../api/names.ts';
import type { ExperimentStatus } from '../api/status.ts';
import { hasStatus } from '../kube/errors.ts';
import { mergePatch } from '../kube/merge-patch.ts';
import { refOf } from '../kube/objects.ts';
import { noticesBetween } from '../lifecycle/events.ts';
import { mustWriteFirst, plan } from '../lifecycle/plan.ts';
import { type Outcome, wakeAt } from '../runtime/controller.ts';
import { Executor } from './execute.ts';
import { Observer } from './observe.ts';
import { Run, type World } from './run.ts';

/** After this many rounds without a pause, status is written anyway and the run goes to the back of the queue. */
const maxRounds = 12;

/** Observe, plan, act; again while there is something to do. Status is written in `#write` and nowhere else. */
export class Reconciler {
  readonly #world: World;
  readonly #runs = new Map<string, Run>();

  constructor(world: World) {
    this.#world = world;
    world.experiments.onChange(({ metadata }, gone) => gone && this.#forget(metadata.uid));
  }

  async reconcile(key: string): Promise<Outcome> {
    const { experiments } = this.#world;
    const experiment = experiments.get(refOf(key));
    if (!experiment) return { kind: 'done' };
    const { uid } = experiment.metadata;
    const run = this.#runs.get(uid) ?? new Run(this.#world);
    this.#runs.set(uid, run);
    try {
      return run.inDoubt ? await this.#reread(experiment, run) : await this.#drive(experiment, run);
    } catch (error) {
      if (run.inDoubt && hasStatus(error, 404, 409)) return await this.#reread(experiment, run);
      throw error;
    } finally {
      const latest = experiments.get(experiment.metadata);
      if (latest?.metadata.uid !== uid || (isClosed(latest) && !run.attempts.has('expire'))) this.#forget(uid, run);
    }
  }

  close(): void {
    for (const uid of this.#runs.keys()) this.#forget(uid);
  }

  async #drive(initial: Experiment, run: Run): Promise<Outcome> {
    const world = this.#world;
    let stored = initial;
    let status = stored.status;
    for (let round = 1; ; round++) {
      const experiment = withStatus(stored, status);
      const observed = await new Observer(world, run, experiment).observe();
      const next = plan(experiment, observed, world.now());
      // A milestone changes what has to be observed: absences are read live from the end on, for one.
      const committing = mustWriteFirst(stored.status, next);
      const pausing = next.actions.length === 0 || round >= maxRounds;
      status = next.status;
      if (committing || pausing) stored = await this.#write(stored, status, run);
      if (round >= maxRounds) return wakeAt(world.now());
      if (pausing && !committing) return wakeAt(next.wakeAt);

      world.assertLeading();
      const executor = new Executor(world, run, withStatus(stored, status));
      await Promise.all(next.actions.map((action) => executor.attempt(action)));

      const latest = world.experiments.get(stored.metadata);
      if (latest?.metadata.uid !== stored.metadata.uid) return { kind: 'done' };
      if (Number(latest.metadata.resourceVersion) <= Number(stored.metadata.resourceVersion)) continue;
      // Our finalizer, or someone's edit. What we have worked out stands only if the stored status is as we left it.
      if (mergePatch(stored.status ?? {}, latest.status ?? {})) status = latest.status;
      stored = latest;
    }
  }

  /** Fails with 409 if the Experiment has changed since we read it, so no decision on a stale view takes effect. */
  async #write(stored: Experiment, planned: ExperimentStatus, run: Run): Promise<Experiment> {
    const status = run.maskStatus(stored, planned);
    const { hub, experiments, assertLeading, announce } = this.#world;
    const changes = mergePatch(stored.status ?? {}, status);
    if (!changes) return stored;
    await this.#world.beforeStatusWrite?.(stored, withStatus(stored, status));
    assertLeading();
    run.inDoubt = true;
    const patch = { metadata: { resourceVersion: stored.metadata.resourceVersion }, status: changes };
    const written = await hub.patch(experiments.resource, stored.metadata, patch, 'status');
    run.inDoubt = false;
    experiments.remember(written);
    for (const notice of noticesBetween(stored.status, status)) {
      const sent = announce(written, notice);
      // The warning must come before the deletion. The other Events need hold nothing up.
      if (notice.reason === 'Expiring') await sent;
    }
    return written;
  }

  async #reread(experiment: Experiment, run: Run): Promise<Outcome> {
    const { hub, experiments, now } = this.#world;
    const live = await hub.get(experiments.resource, experiment.metadata);
    if (live?.metadata.uid !== experiment.metadata.uid) experiments.forget(experiment);
    if (live) experiments.remember(live);
    run.inDoubt = false;
    return wakeAt(now());
  }

  #forget(uid: string, run = this.#runs.get(uid)): void {
    run?.close({ uid });
    this.#runs.delete(uid);
  }
}

function withStatus(
  { apiVersion, kind, metadata, spec }: Experiment,
  status: ExperimentStatus | undefined,
): Experiment {
  return { apiVersion, kind, metadata, spec, status };
}

/** Nothing is left to do for it but to delete the record at its TTL. */
export function isClosed({ metadata, status }: Experiment): boolean {
  return status?.timeline?.cleanedUp !== undefined && !metadata.finalizers?.includes(finalizer);
}
