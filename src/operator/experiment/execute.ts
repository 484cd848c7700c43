import type { Experiment } from '../../api/experiment/experiment.ts';
import {
  isArgoFinalizer,
  isDeleteHookFinalizer,
  manualSyncPatch,
  refreshPatch,
  terminatePatch,
  updatePatch,
} from '../../delivery/application.ts';
import { hasStatus } from '../../kube/errors.ts';
import { keyOf, type KubeObject } from '../../kube/objects.ts';
import type { OwnAction } from '../../lifecycle/actions.ts';
import type { Action, ChildId } from '../../lifecycle/experiment/observed.ts';
import { nodeRanges } from '../../providers/isolation.ts';
import { type ClusterAccess, TerminalError } from '../../providers/provider.ts';
import { awaitSecretsGrant } from '../../providers/secrets-grant.ts';
import { allSettledOrThrow } from '../../system/parallel.ts';
import { within } from '../../system/wait.ts';
import { stopPatch } from '../../workflows/view.ts';
import { runSecrets } from '../workflow-secrets.ts';
import { belongsTo } from './children.ts';
import { requestFor } from './clusters.ts';
import type { ExperimentContext } from './context.ts';
import { type TargetPlan, targetPlan } from './desired-objects.ts';
import { FaultInjector } from './faults.ts';
import { InsideTargets } from './inside-targets.ts';
import { renderChild, type Scene } from './render.ts';
import type { ExperimentState } from './state.ts';

const timeoutMs = 30_000;
const handOverMs = 5000;

/** Carries out the planner's actions. Each is safe to repeat, and touches only what carries the run's UID. */
export class Executor {
  readonly #context: ExperimentContext;
  readonly #state: ExperimentState;
  readonly #experiment: Experiment;

  constructor(context: ExperimentContext, state: ExperimentState, experiment: Experiment) {
    this.#context = context;
    this.#state = state;
    this.#experiment = experiment;
  }

  async execute(action: Exclude<Action, OwnAction>): Promise<void> {
    const { results } = this.#state;
    switch (action.type) {
      case 'create':
        return this.#create(action.child);
      case 'update':
        return this.#update(action.child);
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
          timeoutMs,
          'the provider',
          this.#onCluster(action.type, targetPlan(this.#state.desiredObjects(this.#experiment), action.target)),
        );
      case 'drainCluster':
      case 'recordInventory':
      case 'shortenGrace':
      case 'keepJobs':
      case 'replacePods':
      case 'emptyNamespaces':
        return within(
          timeoutMs,
          'the cluster',
          new InsideTargets(this.#context, this.#state, this.#experiment).perform(action),
        );
      case 'prepareFaults':
        return within(timeoutMs, 'the cluster', this.#injector().prepare(this.#context.config));
      case 'undoFaults':
        return within(timeoutMs, 'the cluster', this.#injector().undo());
      case 'startFault':
      case 'endFault':
        return within(timeoutMs, 'the cluster', this.#onFault(action.type, Number(action.stage)));
      case 'collect': {
        // The collector is told to stop a little early, so that it can hand over what it has.
        const allowed = action.deadline - this.#context.now();
        const signal = AbortSignal.timeout(Math.ceil(Math.max(allowed / 2, allowed - handOverMs)));
        this.#state.findings = await within(
          allowed,
          'the result store',
          results.collect(this.#experiment, this.#state, signal),
        );
        return;
      }
      case 'record':
        return within(timeoutMs, 'the result store', results.record(this.#experiment, AbortSignal.timeout(timeoutMs)));
    }
  }

  #injector(): FaultInjector {
    return new FaultInjector(this.#state, this.#experiment);
  }

  async #onFault(verb: 'startFault' | 'endFault', index: number): Promise<void> {
    const { faults } = this.#state;
    const now = (): string => new Date(this.#context.now()).toISOString();
    if (verb === 'startFault')
      return void faults.set(index, { startedAt: now(), pods: await this.#injector().start(index) });
    await this.#injector().end(index);
    faults.set(index, { ...faults.get(index), endedAt: now() });
  }

  async #create(child: ChildId): Promise<void> {
    const { hub, children, config } = this.#context;
    const { results } = this.#state;
    const inside = new InsideTargets(this.#context, this.#state, this.#experiment);
    const services = child.role === 'workflow' ? await within(timeoutMs, 'the cluster', inside.exposeServices()) : {};
    const { object, support } = renderChild(
      { ...this.#scene(), services, nodeRanges: await this.#nodeRanges(child) },
      child,
    );
    if (child.role === 'workflow')
      support.push(
        ...(await results.support(this.#experiment, AbortSignal.timeout(timeoutMs))),
        ...(await runSecrets(hub, this.#experiment)),
      );
    await allSettledOrThrow(support.map((each) => this.#createSupport(each)));
    if (child.role === 'kubeconfig') await awaitSecretsGrant(hub, config, child.namespace ?? '');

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

  async #update(child: ChildId): Promise<void> {
    const { object, support } = renderChild({ ...this.#scene(), nodeRanges: await this.#nodeRanges(child) }, child);
    if (child.role !== 'application') return this.#patch(child, object);
    await allSettledOrThrow(support.map((each) => this.#createSupport(each)));
    const patch = updatePatch(object);
    // The patch fails if a sync has begun since the Application was seen to be idle.
    const { resourceVersion } = this.#context.children.find(this.#experiment.metadata.uid, child)?.metadata ?? {};
    await this.#patch(child, { ...patch, metadata: { ...patch.metadata, resourceVersion } });
  }

  async #nodeRanges({ role }: ChildId): Promise<string[]> {
    const { hubCluster, config } = this.#context;
    const isOnHub = this.#experiment.spec.targets.some(({ cluster }) => cluster.type === 'hub');
    return isOnHub && (role === 'kubeconfig' || role === 'application') ? nodeRanges(hubCluster, config) : [];
  }

  async #createSupport(object: KubeObject): Promise<void> {
    const { hub } = this.#context;
    const key = `${object.kind} ${keyOf(object.metadata)}`;
    if (this.#state.supportMade.has(key)) return;
    await hub.create(object).catch(async (error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      const hasContent = object.data !== undefined || object.binaryData !== undefined;
      if (hasContent && this.#experiment.status?.timeline?.restarted) await hub.replace(object);
    });
    this.#state.supportMade.add(key);
  }

  async #patch(child: ChildId, patch: { metadata?: object; [field: string]: unknown }): Promise<void> {
    const { hub, children } = this.#context;
    const cache = children.cacheFor(child.role);
    const object = children.find(this.#experiment.metadata.uid, child);
    if (!object) return;
    // The server refuses a patch whose UID is not the object's, so this cannot change another object that has taken the name.
    const metadata = { ...patch.metadata, uid: object.metadata.uid };
    const patched = await hub.patch(cache.resource, child, { ...patch, metadata }).catch((error: unknown) => {
      if (hasStatus(error, 404)) return;
      if (child.role === 'application') this.#state.unconfirmedPatches.add(child);
      throw error;
    });
    const gone = !patched || (patched.metadata.deletionTimestamp && !patched.metadata.finalizers?.length);
    if (gone) cache.forget(object);
    else cache.remember(patched);
  }

  /** A patch that takes some of Argo CD's finalizers off an Application. Anyone else's stay. */
  #withoutFinalizers(child: ChildId, drops: (finalizer: string) => boolean): { metadata: object } {
    const { finalizers = [] } = this.#context.children.find(this.#experiment.metadata.uid, child)?.metadata ?? {};
    return { metadata: { finalizers: finalizers.filter((each) => !drops(each)) } };
  }

  async #stopWorkflow(): Promise<void> {
    const child = this.#state.desiredObjects(this.#experiment).children.find(({ role }) => role === 'workflow');
    if (child) await this.#patch(child, stopPatch);
  }

  async #remove(child: ChildId): Promise<void> {
    const { hub, children } = this.#context;
    const cache = children.cacheFor(child.role);
    const object = children.find(this.#experiment.metadata.uid, child);
    if (!object) return;
    // A kubeconfig is removed only after its namespace, which has taken it.
    const lingering =
      child.role !== 'kubeconfig' && (await hub.remove(cache.resource, child, { uid: object.metadata.uid }));
    if (lingering) cache.remember(lingering);
    else cache.forget(object);
  }

  async #onCluster(verb: 'createCluster' | 'deleteCluster', target: TargetPlan): Promise<void> {
    const provider = this.#context.clusters.providerFor(this.#experiment, target);
    const request = requestFor(this.#experiment, target);
    if (verb === 'deleteCluster') return provider.delete(request);
    this.#state.creating.add(request.target);
    await provider.create(request).finally(() => this.#state.creating.delete(request.target));
  }

  #scene(): Scene {
    const { config, clusters } = this.#context;
    const experiment = this.#experiment;
    const desired = this.#state.desiredObjects(experiment);
    return {
      experiment,
      desired,
      config,
      access: (target) => this.#access(target),
      provider: (target) => clusters.providerFor(experiment, target),
      registrant: (target) => clusters.registrant(experiment, target),
    };
  }

  #access(target: string): ClusterAccess {
    const access = this.#state.access(target);
    if (!access) throw new Error(`the cluster of target "${target}" is not ready`);
    return access;
  }
}
