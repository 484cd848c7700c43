import { parseDuration } from '../api/duration.ts';
import type { Experiment } from '../api/experiment.ts';
import { finalizer } from '../api/names.ts';
import type { ComponentStatus } from '../api/status.ts';
import { diagnose } from '../clusters/diagnose.ts';
import { type ClusterState, TerminalError } from '../clusters/provider.ts';
import { messageOf } from '../kube/errors.ts';
import { keyOf } from '../kube/objects.ts';
import type { Admission, Child, ChildId, ClusterView, Observed, TargetView } from '../lifecycle/observed.ts';
import { within } from '../runtime/deadline.ts';
import type { ApplicationPlan, TargetPlan } from './blueprint.ts';
import { belongsTo, type Digest, digest, idOf } from './children.ts';
import { requestFor } from './clusters.ts';
import { credentialsAnnotation, fingerprintOf } from './render.ts';
import type { Run, World } from './run.ts';

const providerPatienceMs = 20_000;
const retryMs = 2000;
const diagnoseEveryMs = 2000;

type Sighting = { id: ChildId; object: Digest | undefined };

/** One look at everything that the planner needs to know of a run. */
export class Observer {
  readonly #world: World;
  readonly #run: Run;
  readonly #experiment: Experiment;
  #lookAgainAt = Infinity;

  constructor(world: World, run: Run, experiment: Experiment) {
    this.#world = world;
    this.#run = run;
    this.#experiment = experiment;
  }

  async observe(): Promise<Observed> {
    const { config, results } = this.#world;
    const { attempts, findings } = this.#run;
    const timeline = this.#experiment.status?.timeline ?? {};
    const maxTtl = config.policy.maxTtl === undefined ? undefined : parseDuration(config.policy.maxTtl);
    const observed: Observed = { maxTtl, hasStore: results.hasStore, targets: [], children: [], attempts, findings };

    if (timeline.admitted && !timeline.cleanedUp) {
      const { targets } = this.#run.blueprint(this.#experiment);
      const [sightings, views] = await Promise.all([
        this.#sightings(),
        Promise.all(targets.map((target) => this.#target(target))),
      ]);
      observed.targets = views;
      observed.children = sightings.map((sighting) => this.#child(sighting));
      observed.workflow = sightings.find(({ id }) => id.role === 'workflow' && id.name === this.#workflowName())?.object
        ?.workflow;
      if (observed.workflow && !timeline.ended) results.measure(this.#experiment, this.#run);
    } else if (!timeline.ended) {
      observed.admission = await this.#admission();
    }
    return { ...observed, lookAgainAt: this.#lookAgainAt === Infinity ? undefined : this.#lookAgainAt };
  }

  #workflowName(): string | undefined {
    return this.#run.blueprint(this.#experiment).children.find(({ role }) => role === 'workflow')?.name;
  }

  #lookAgainIn(ms: number): void {
    this.#lookAgainAt = Math.min(this.#lookAgainAt, this.#world.now() + ms);
  }

  async #admission(): Promise<Admission | undefined> {
    const { finalizers, deletionTimestamp } = this.#experiment.metadata;
    if (deletionTimestamp || !finalizers?.includes(finalizer)) return undefined;
    try {
      return await within(providerPatienceMs, 'the check', this.#world.admit(this.#experiment));
    } catch (error) {
      this.#lookAgainIn(retryMs);
      return { kind: 'queued', message: `It cannot be checked yet: ${messageOf(error)}` };
    }
  }

  /** The children that the run should have, and once teardown has begun, any others that carry its label. */
  async #sightings(): Promise<Sighting[]> {
    const { metadata, status } = this.#experiment;
    const expected = this.#run.blueprint(this.#experiment).children;
    const sightings = await Promise.all(expected.map(async (id) => ({ id, object: await this.#find(id) })));
    if (!status?.timeline?.ended) return sightings;
    const known = new Set(expected.map((id) => `${id.kind} ${keyOf(id)}`));
    const strays = this.#world.children.of(metadata.uid).flatMap((object) => {
      const id = idOf(object);
      return id && !known.has(`${id.kind} ${keyOf(id)}`) ? [{ id, object }] : [];
    });
    return [...sightings, ...strays];
  }

  /** A cache can lag behind a write whose reply was lost, so where an absence has consequences it is read live. */
  async #find(id: ChildId): Promise<Digest | undefined> {
    const { hub, children } = this.#world;
    const { metadata, status } = this.#experiment;
    const cached = children.find(metadata.uid, id);
    const ended = status?.timeline?.ended !== undefined;
    const key = `${id.kind} ${keyOf(id)}`;
    const matters = ended || (id.role === 'workflow' && status?.workflowStatus?.uid !== undefined);
    if (cached || !matters || this.#run.confirmedGone.has(key)) return cached;

    const cache = children.cacheFor(id.role);
    const live = await hub.get(cache.resource, id);
    if (live && belongsTo(metadata.uid, live)) {
      cache.remember(live);
      return digest(live);
    }
    if (ended) this.#run.confirmedGone.add(key);
    return undefined;
  }

  #child({ id, object }: Sighting): Child {
    if (!object) return { ...id, state: 'absent' };
    const { metadata, blocker, application } = object;
    const access = id.kind === 'Secret' ? this.#run.access.get(id.target ?? '') : undefined;
    return {
      ...id,
      state: metadata.deletionTimestamp ? 'deleting' : 'present',
      blocker,
      outdated: access && metadata.annotations?.[credentialsAnnotation] !== fingerprintOf(access),
      readiness: application && { state: application.state, message: this.#explain(id.name, application) },
    };
  }

  async #target(target: TargetPlan): Promise<TargetView> {
    const { name, cluster: spec } = target.spec;
    const request = requestFor(this.#experiment, target);
    const borrowed = spec.borrowFrom !== undefined;
    const view = {
      name,
      clusterName: name,
      footprint: 'cluster',
      needsDrain: borrowed,
      leaksResources: false,
      components: [],
    } satisfies Omit<TargetView, 'cluster'>;
    let facts: Omit<TargetView, 'cluster'> = view;
    try {
      const provider = this.#world.clusters.providerFor(this.#experiment, target);
      const footprint = provider.ownsCluster ? 'cluster' : spec.type === 'existing' ? 'namespaces' : 'none';
      const { leaksResources } = provider;
      facts = {
        ...view,
        clusterName: provider.clusterName(request),
        footprint,
        needsDrain: borrowed || leaksResources,
        leaksResources,
      };
      const state = await within(providerPatienceMs, `the ${spec.type} provider`, provider.observe(request));
      if (provider.pollMs && state.kind !== 'ready') this.#lookAgainIn(provider.pollMs);
      const cluster = this.#clusterView(name, state);
      const components = await Promise.all(
        target.applications.map((application) => this.#components(target, application)),
      );
      return { ...facts, cluster, components: components.flat() };
    } catch (error) {
      this.#lookAgainIn(retryMs);
      return {
        ...facts,
        cluster: { kind: error instanceof TerminalError ? 'failed' : 'unknown', message: messageOf(error) },
      };
    }
  }

  #clusterView(target: string, state: ClusterState): ClusterView {
    if (state.kind === 'ready') {
      this.#run.access.set(target, state.access);
      return { kind: 'ready', endpoint: state.access.credentials.server, address: state.access.address };
    }
    this.#run.access.delete(target);
    if (state.kind !== 'absent' || !this.#run.creating.has(target)) return state;
    this.#lookAgainIn(retryMs);
    return { kind: 'creating', waitingFor: 'its provider to answer' };
  }

  async #components(target: TargetPlan, planned: ApplicationPlan): Promise<ComponentStatus[]> {
    const { config, children } = this.#world;
    const { name, namespace, delivery } = planned;
    const view = children.find(this.#experiment.metadata.uid, {
      role: 'application',
      kind: 'Application',
      name,
      namespace: config.namespaces.argocd,
    })?.application;
    const timeline = this.#experiment.status?.timeline ?? {};
    if (view?.state === 'waiting' && !timeline.ended && !this.#experiment.status?.workflowStatus)
      await this.#diagnose(target, planned);
    return delivery.components.map((component) => ({
      name: component.name,
      namespace,
      health: view?.health ?? 'Missing',
      message: view && view.state !== 'ready' ? this.#explain(name, view) : undefined,
      revisions: view?.revisions.length ? component.sources.map((index) => view.revisions[index] ?? '') : undefined,
    }));
  }

  /** Looks at the pods behind an Application that takes its time. Nothing watches a target, so this is on a timer. */
  async #diagnose(target: TargetPlan, { name, namespace }: ApplicationPlan): Promise<void> {
    const now = this.#world.now();
    const diagnosis = this.#run.diagnoses.get(name) ?? { nextAt: now + diagnoseEveryMs, looks: 0 };
    this.#run.diagnoses.set(name, diagnosis);
    if (now >= diagnosis.nextAt) {
      diagnosis.nextAt = now + diagnoseEveryMs * Math.min(++diagnosis.looks, 15);
      const cluster = this.#run.cluster(target);
      if (cluster)
        diagnosis.cause = await within(retryMs, 'the cluster', diagnose(cluster, namespace)).catch(
          () => diagnosis.cause,
        );
    }
    this.#lookAgainIn(diagnosis.nextAt - now);
  }

  #explain(application: string, { state, message }: NonNullable<Digest['application']>): string {
    const cause = state === 'waiting' ? this.#run.diagnoses.get(application)?.cause : undefined;
    return cause ? `${message}: ${cause}` : message;
  }
}
