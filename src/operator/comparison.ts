// Observe, plan, store the status, act. The decisions are all in lifecycle/comparison.
import { setImmediate as breathe } from 'node:timers/promises';
import { analysisSteps } from '../analysis/analyse.ts';
import { trialOrder } from '../analysis/order.ts';
import type { Analysis, ComparisonStatus } from '../api/comparison-status.ts';
import { variantNames } from '../api/comparison-variants.ts';
import { type Comparison, comparisons, type ComparisonSpec } from '../api/comparison.ts';
import { isTrue } from '../api/conditions.ts';
import { parseDuration } from '../api/duration.ts';
import { finalizer } from '../api/names.ts';
import { isVacated } from '../api/status.ts';
import { ApiError, hasStatus } from '../kube/errors.ts';
import { refOf } from '../kube/objects.ts';
import type { Action, Observed } from '../lifecycle/comparison/draft.ts';
import { needsAdmission, planComparison } from '../lifecycle/comparison/plan.ts';
import type { NewExperiment } from '../lifecycle/offspring.ts';
import { Cache } from '../runtime/cache.ts';
import { type Outcome, wakeAt } from '../runtime/controller.ts';
import { admitComparison } from './comparison-admission.ts';
import {
  createChild,
  endChild,
  findChild,
  patchChild,
  Refused,
  removeObject,
  reread,
  writeStatus,
} from './offspring.ts';
import type { Parent, ParentContext } from './parent.ts';
import { removeCommandSecret } from './workflow-secrets.ts';

export function comparisonController(context: ParentContext): Parent<Comparison> {
  const reconciler = new ComparisonReconciler(context);
  return {
    cache: reconciler.cache,
    reconcile: (key) => reconciler.reconcile(key),
    live: ({ status }) => !isVacated(status),
  };
}

class ComparisonReconciler {
  readonly cache = new Cache<Comparison>(comparisons);
  readonly #context: ParentContext;
  readonly #refusals = new Map<string, Observed['refusal']>();

  constructor(context: ParentContext) {
    this.#context = context;
    this.cache.onChange(({ metadata }, gone) => gone && this.#refusals.delete(metadata.uid));
  }

  async reconcile(key: string): Promise<Outcome> {
    const { hub, now } = this.#context;
    let comparison = this.cache.get(refOf(key));
    if (!comparison) return { kind: 'done' };
    try {
      const plan = planComparison(comparison, await this.#observe(comparison), now());
      if (plan.status.endedAt && isTrue(plan.status, 'Admitted'))
        plan.status.results ??= await judge(comparison.spec, plan.status);
      await this.#context.beforeStatusWrite?.(comparison, { ...comparison, status: plan.status });
      comparison = await writeStatus(hub, this.cache, comparison, plan.status);
      for (const action of plan.actions) await this.#act(comparison, action);
      return wakeAt(plan.wakeAt);
    } catch (error) {
      if (hasStatus(error, 404, 409) && (await reread(hub, this.cache, comparison))) return wakeAt(now());
      throw error;
    }
  }

  async #observe(comparison: Comparison): Promise<Observed> {
    const { experiments, config, lookup } = this.#context;
    const { metadata, spec, status } = comparison;
    const { uid, namespace } = metadata;
    // An owner reference is only a claim, and one from another namespace is not even valid.
    const children = experiments.indexed(uid).filter((child) => child.metadata.namespace === namespace);
    const cached = new Set(children.map((child) => child.metadata.name));
    for (const entry of [status?.holder, ...(status?.trials ?? [])]) {
      if (!entry || entry.cleanedUp || cached.has(entry.experiment)) continue;
      const unseen = await findChild(this.#context, uid, { namespace, name: entry.experiment });
      if (unseen) children.push(unseen);
    }
    return {
      children,
      admission: needsAdmission(comparison) ? await admitComparison(comparison, config, lookup(namespace)) : undefined,
      refusal: this.#refusals.get(uid),
      maxTtl: config.policy.maxTtl === undefined ? undefined : parseDuration(config.policy.maxTtl),
      order: (seed) => trialOrder(variantNames(spec), { ...spec, seed }),
    };
  }

  async #act(comparison: Comparison, action: Action): Promise<void> {
    const context = this.#context;
    const others = comparison.metadata.finalizers?.filter((each) => each !== finalizer) ?? [];
    switch (action.type) {
      case 'claim':
        return this.#setFinalizers(comparison, [...others, finalizer]);
      case 'release':
        await removeCommandSecret(context.hub, comparison.metadata, comparison.spec.template);
        return this.#setFinalizers(comparison, others);
      case 'expire':
        return removeObject(context.hub, this.cache, comparison);
      case 'create':
        return this.#create(comparison, action.experiment);
      case 'end':
        return endChild(context, action.child, action.why);
      case 'setTtl':
        return patchChild(context, action.child, { spec: { ttl: action.ttl } });
      case 'remove':
        return removeObject(context.hub, context.experiments, action.child);
    }
  }

  async #setFinalizers(comparison: Comparison, finalizers: string[]): Promise<void> {
    const { metadata } = comparison;
    const patch = { metadata: { resourceVersion: metadata.resourceVersion, finalizers } };
    const written = await this.#context.hub.patch(comparisons, metadata, patch);
    if (written.metadata.deletionTimestamp && finalizers.length === 0) this.cache.forget(comparison);
    else this.cache.remember(written);
  }

  /** A refusal is kept for the next plan, which puts it in status. */
  async #create({ metadata: { uid } }: Comparison, experiment: NewExperiment): Promise<void> {
    try {
      await createChild(this.#context, experiment);
      this.#refusals.delete(uid);
    } catch (error) {
      if (error instanceof Refused || error instanceof ApiError)
        this.#refusals.set(uid, { message: error.message, terminal: error instanceof Refused });
      throw error;
    }
  }
}

async function judge(spec: ComparisonSpec, { trials = [] }: ComparisonStatus): Promise<Analysis> {
  const work = analysisSteps(spec, trials);
  for (let step = work.next(); ; step = work.next()) {
    if (step.done) return step.value;
    await breathe();
  }
}
