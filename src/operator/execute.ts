import type { Experiment } from '../api/experiment.ts';
import { finalizer } from '../api/names.ts';
import { redactor } from '../api/redact.ts';
import { type ClusterAccess, TerminalError } from '../clusters/provider.ts';
import {
  isArgoFinalizer,
  isDeleteHookFinalizer,
  manualSyncPatch,
  refreshPatch,
  terminatePatch,
} from '../delivery/application.ts';
import { hasStatus, messageOf } from '../kube/errors.ts';
import type { KubeObject } from '../kube/objects.ts';
import { type Action, actionKey, type ChildId } from '../lifecycle/observed.ts';
import { backoffMs } from '../runtime/controller.ts';
import { within } from '../runtime/deadline.ts';
import { stopPatch } from '../workflows/view.ts';
import { type TargetPlan, targetPlan } from './blueprint.ts';
import { belongsTo } from './children.ts';
import { requestFor } from './clusters.ts';
import { InsideTargets } from './inside-targets.ts';
import { renderChild, type Scene } from './render.ts';
import type { Run, World } from './run.ts';
import { removeCommandSecret, runSecrets } from './workflow-secrets.ts';

const redact = redactor();
const patienceMs = 30_000;
const handOverMs = 5000;

/** Carries out the planner's actions. Each is safe to repeat, and touches only what carries the run's UID. */
export class Executor {
  readonly #world: World;
  readonly #run: Run;
  readonly #experiment: Experiment;

  constructor(world: World, run: Run, experiment: Experiment) {
    this.#world = world;
    this.#run = run;
    this.#experiment = experiment;
  }

  /** A failure is not thrown: the planner learns of it, reports it, and decides whether to try again. */
  async attempt(action: Action): Promise<void> {
    const { attempts } = this.#run;
    const key = actionKey(action);
    const count = (attempts.get(key)?.count ?? 0) + 1;
    let failure = {};
    try {
      await this.#perform(action);
    } catch (error) {
      failure = {
        error: redact(messageOf(error)),
        terminal: error instanceof TerminalError || hasStatus(error, 400, 413, 422),
      };
    }
    attempts.set(key, { count, notBefore: this.#world.now() + delayAfter(action, count), ...failure });
  }

  async #perform(action: Action): Promise<void> {
    const { results, now } = this.#world;
    const { finalizers = [] } = this.#experiment.metadata;
    switch (action.type) {
      case 'claim':
        return this.#setFinalizers([...finalizers, finalizer]);
      case 'release':
        await removeCommandSecret(this.#world.hub, this.#experiment.metadata, this.#experiment.spec);
        return this.#setFinalizers(finalizers.filter((each) => each !== finalizer));
      case 'expire':
        return this.#expire();
      case 'create':
        return this.#create(action.child);
      case 'update':
        return this.#patch(action.child, renderChild(this.#scene(), action.child).object);
      case 'refresh':
        return this.#patch(action.child, refreshPatch(action.cause === 'drift' ? 'normal' : 'hard'));
      case 'stopAutomatedSync':
        return this.#patch(action.child, {
          ...manualSyncPatch,
          ...(action.abandon && this.#withoutFinalizers(action.child, isArgoFinalizer)),
        });
      case 'terminateSync':
        return this.#patch(action.child, terminatePatch);
      case 'skipDeleteHooks':
        return this.#patch(action.child, this.#withoutFinalizers(action.child, isDeleteHookFinalizer));
      case 'abandonWorkloads':
        return this.#patch(action.child, this.#withoutFinalizers(action.child, isArgoFinalizer));
      case 'remove':
        return this.#remove(action.child);
      case 'stopWorkflow':
        return this.#stopWorkflow();
      case 'createCluster':
      case 'deleteCluster':
        return within(
          patienceMs,
          'the provider',
          this.#onCluster(action.type, targetPlan(this.#run.blueprint(this.#experiment), action.target)),
        );
      case 'drainCluster':
      case 'recordInventory':
      case 'shortenGrace':
      case 'keepJobs':
      case 'emptyNamespaces':
        return within(
          patienceMs,
          'the cluster',
          new InsideTargets(this.#world, this.#run, this.#experiment).perform(action),
        );
      case 'collect': {
        // The collector is told to stop a little early, so that it can hand over what it has.
        const allowed = action.deadline - now();
        const signal = AbortSignal.timeout(Math.ceil(Math.max(allowed / 2, allowed - handOverMs)));
        this.#run.findings = await within(
          allowed,
          'the result store',
          results.collect(this.#experiment, this.#run, signal),
        );
        return;
      }
      case 'record':
        return within(
          patienceMs,
          'the result store',
          results.record(this.#experiment, AbortSignal.timeout(patienceMs)),
        );
    }
  }

  async #setFinalizers(finalizers: string[]): Promise<void> {
    const { hub, experiments } = this.#world;
    const { metadata } = this.#experiment;
    experiments.remember(
      await hub.patch(experiments.resource, metadata, {
        metadata: { finalizers, resourceVersion: metadata.resourceVersion },
      }),
    );
  }

  /** The preconditions make this fail if the TTL has been extended since we read it. */
  async #expire(): Promise<void> {
    const { hub, experiments } = this.#world;
    const { metadata } = this.#experiment;
    const lingering = await hub.remove(experiments.resource, metadata, {
      uid: metadata.uid,
      resourceVersion: metadata.resourceVersion,
    });
    if (lingering) experiments.remember(lingering);
    else experiments.forget(this.#experiment);
  }

  async #create(child: ChildId): Promise<void> {
    const { hub, children, results } = this.#world;
    const { object, support } = renderChild(this.#scene(), child);
    if (child.role === 'workflow')
      support.push(
        ...(await results.support(this.#experiment, AbortSignal.timeout(patienceMs))),
        ...(await runSecrets(hub, this.#experiment)),
      );
    await allSettledOrThrow(support.map((each) => this.#createSupport(each)));

    const cache = children.cacheFor(child.role);
    try {
      cache.remember(await hub.create(object));
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      const existing = await hub.get(cache.resource, child);
      if (!existing) throw error;
      if (!belongsTo(this.#experiment.metadata.uid, existing))
        throw new TerminalError('one of that name exists, and is not ours');
      cache.remember(existing);
    }
  }

  async #createSupport(object: KubeObject): Promise<void> {
    const key = `${object.kind} ${object.metadata.name}`;
    if (this.#run.supportMade.has(key)) return;
    await this.#world.hub.create(object).catch((error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
    });
    this.#run.supportMade.add(key);
  }

  async #patch(child: ChildId, patch: { metadata?: object; [field: string]: unknown }): Promise<void> {
    const { hub, children } = this.#world;
    const cache = children.cacheFor(child.role);
    const object = children.find(this.#experiment.metadata.uid, child);
    if (!object) return;
    // The server refuses a patch whose UID is not the object's, so this cannot hit a namesake.
    const metadata = { ...patch.metadata, uid: object.metadata.uid };
    const patched = await hub.patch(cache.resource, child, { ...patch, metadata }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
    const gone = !patched || (patched.metadata.deletionTimestamp && !patched.metadata.finalizers?.length);
    if (gone) cache.forget(object);
    else cache.remember(patched);
  }

  /** A patch that takes some of Argo CD's finalizers off an Application. Anyone else's stay. */
  #withoutFinalizers(child: ChildId, drops: (finalizer: string) => boolean): { metadata: object } {
    const { finalizers = [] } = this.#world.children.find(this.#experiment.metadata.uid, child)?.metadata ?? {};
    return { metadata: { finalizers: finalizers.filter((each) => !drops(each)) } };
  }

  async #stopWorkflow(): Promise<void> {
    const child = this.#run.blueprint(this.#experiment).children.find(({ role }) => role === 'workflow');
    if (child) await this.#patch(child, stopPatch);
  }

  async #remove(child: ChildId): Promise<void> {
    const { hub, children } = this.#world;
    const cache = children.cacheFor(child.role);
    const object = children.find(this.#experiment.metadata.uid, child);
    if (!object) return;
    const lingering = await hub.remove(cache.resource, child, { uid: object.metadata.uid });
    if (lingering) cache.remember(lingering);
    else cache.forget(object);
  }

  async #onCluster(verb: 'createCluster' | 'deleteCluster', target: TargetPlan): Promise<void> {
    const provider = this.#world.clusters.providerFor(this.#experiment, target);
    const request = requestFor(this.#experiment, target);
    if (verb === 'deleteCluster') return provider.delete(request);
    this.#run.creating.add(request.target);
    await provider.create(request).finally(() => this.#run.creating.delete(request.target));
  }

  #scene(): Scene {
    const { config, clusters } = this.#world;
    const experiment = this.#experiment;
    const blueprint = this.#run.blueprint(experiment);
    return {
      experiment,
      blueprint,
      config,
      access: (target) => this.#access(target),
      provider: (target) => clusters.providerFor(experiment, target),
      registrant: (target) => clusters.registrant(experiment, target),
    };
  }

  #access(target: string): ClusterAccess {
    const access = this.#run.access(target);
    if (!access) throw new Error(`the cluster of target "${target}" is not ready`);
    return access;
  }
}

/** Nothing watches a target, so the actions that wait for its objects to go are repeated at a steady pace. */
function delayAfter({ type }: Action, count: number): number {
  const polls = type === 'drainCluster' || type === 'shortenGrace' || type === 'emptyNamespaces';
  return polls ? Math.min(backoffMs(count), 50 * (count + 1)) : backoffMs(count);
}

/** Like Promise.all, but leaves no write in flight behind it. */
async function allSettledOrThrow(work: Promise<void>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(work)) if (outcome.status === 'rejected') throw outcome.reason;
}
