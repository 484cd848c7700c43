import { slicesOf } from '../../api/comparison/slices.ts';
import { isTrial } from '../../api/comparison/trials.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { type ComponentStatus, isAdmitted } from '../../api/experiment/status.ts';
import { redactor } from '../../api/masking/redact.ts';
import { annotations, hasFinalizer } from '../../api/names.ts';
import { unreplacedImage } from '../../delivery/deliveries.ts';
import type { ApplicationView } from '../../delivery/view.ts';
import { hasStatus } from '../../kube/errors.ts';
import type {
  Admission,
  Child,
  ChildId,
  ClusterView,
  Observed,
  Readiness,
  TargetView,
} from '../../lifecycle/experiment/observed.ts';
import { diagnose } from '../../providers/diagnose.ts';
import { retainedVolumes } from '../../providers/drain.ts';
import { checkFeatures } from '../../providers/features/features.ts';
import { type ClusterState, type Provider, TerminalError } from '../../providers/provider.ts';
import { messageOf } from '../../system/errors.ts';
import { within } from '../../system/wait.ts';
import { maxTtlOf, orUnchecked } from '../check.ts';
import { belongsTo, type Digest, digest, idOf } from './children.ts';
import { featureOptions, requestFor } from './clusters.ts';
import type { ExperimentContext } from './context.ts';
import type { ApplicationPlan, TargetPlan } from './desired-objects.ts';
import { yieldToTargetPolicies } from './isolation.ts';
import { credentialsAnnotation, inputsAnnotation, inputsOf } from './render.ts';
import type { ExperimentState, LoadState } from './state.ts';

const redact = redactor();
const providerTimeoutMs = 20_000;
const retryMs = 2000;
const diagnoseEveryMs = 2000;
const featuresEveryMs = 500;
const loadStartEveryMs = 100;

type ObservedChild = { id: ChildId; object: Digest | undefined };

/** Reads, once, everything that the planner needs to know about a run. */
export class Observer {
  readonly #context: ExperimentContext;
  readonly #state: ExperimentState;
  readonly #experiment: Experiment;
  #lookAgainAt = Infinity;

  constructor(context: ExperimentContext, state: ExperimentState, experiment: Experiment) {
    this.#context = context;
    this.#state = state;
    this.#experiment = experiment;
  }

  async observe(): Promise<Observed> {
    this.#state.enterRound(this.#experiment);
    const { results, attempts, findings, inspection } = this.#state;
    const { status } = this.#experiment;
    const timeline = status?.timeline ?? {};
    const observed: Observed = {
      maxTtl: maxTtlOf(this.#context.config),
      hasStore: results.hasStore,
      targets: [],
      children: [],
      attempts,
      faults: this.#state.faults,
      findings,
      inspection,
    };

    if (timeline.admitted && !timeline.cleanedUp) {
      await this.#rereadPatched();
      const { targets, children } = this.#state.desiredObjects(this.#experiment);
      const [found, views] = await Promise.all([
        Promise.all(children.map(async (id) => ({ id, object: await this.#find(id) }))),
        Promise.all(targets.map((target) => this.#target(target))),
      ]);
      observed.targets = views;
      const strays = timeline.ended || timeline.restarted ? this.#strays().map((each) => this.#child(each)) : [];
      observed.children = [...found.map((each) => this.#child(each)), ...(timeline.ended ? strays : [])];
      if (!timeline.ended)
        observed.obsolete = strays.filter(({ role }) => role === 'workflow' || role === 'application');
      observed.workflow = found.find(({ id }) => id === children.find(({ role }) => role === 'workflow'))?.object
        ?.workflow;
      if (observed.workflow && !timeline.ended) Object.assign(observed, this.#load());
    }
    if (!timeline.ended && !isAdmitted(status)) observed.admission = await this.#admission();
    observed.addonBuildMs = this.#state.addonBuildMs;
    observed.lookAgainAt = this.#lookAgainAt;
    return observed;
  }

  #load(): LoadState {
    const load = this.#state.results.measure(this.#experiment, this.#state);
    const { faults, timeline } = this.#experiment.status ?? {};
    const awaitsStart = faults && !load.loadStartedAt && !timeline?.loadStarted;
    const awaitsReadiness = !load.isLoadReady && !timeline?.loadReady && slicesOf(this.#experiment.metadata);
    if (awaitsStart || awaitsReadiness) this.#lookAgainIn(loadStartEveryMs);
    return load;
  }

  #lookAgainIn(ms: number): void {
    this.#lookAgainAt = Math.min(this.#lookAgainAt, this.#context.now() + ms);
  }

  async #admission(): Promise<Admission | undefined> {
    const experiment = this.#experiment;
    if (experiment.metadata.deletionTimestamp || !hasFinalizer(experiment)) return undefined;
    return orUnchecked(this.#context.admit(experiment));
  }

  /** What carries the run's label, and is none of the children that the run should have. */
  #strays(): ObservedChild[] {
    const expected = this.#state.desiredObjects(this.#experiment).children;
    return this.#context.children.of(this.#experiment.metadata.uid).flatMap((object) => {
      // Any workflow can make a Secret with this run's labels, but not in Argo CD's namespace.
      if (object.kind === 'Secret' && object.metadata.namespace !== this.#context.config.namespaces.argocd) return [];
      const id = idOf(object);
      const isExpected = expected.some(
        ({ kind, name, namespace }) => kind === id?.kind && name === id.name && namespace === id.namespace,
      );
      return id && !isExpected ? [{ id, object }] : [];
    });
  }

  /** Otherwise a workflow could start on an Application that looks healthy in the cache, and is being synced. */
  async #rereadPatched(): Promise<void> {
    const cache = this.#context.children.cacheFor('application');
    for (const id of this.#state.unconfirmedPatches) {
      const live = await this.#context.hub.get(cache.resource, id);
      if (live) cache.remember(live);
      this.#state.unconfirmedPatches.delete(id);
    }
  }

  /** A cache can lag behind a write whose reply was lost, so where an absence has consequences it is read live. */
  async #find(id: ChildId): Promise<Digest | undefined> {
    const { hub, children } = this.#context;
    const { metadata, status } = this.#experiment;
    const cached = children.find(metadata.uid, id);
    const ended = status?.timeline?.ended !== undefined;
    // No watch tells a new operator of a kubeconfig. It goes with its namespace, so its absence needs no proof.
    const matters =
      id.role === 'kubeconfig'
        ? status?.timeline?.deployed && !status.timeline.teardown
        : ended || (id.role === 'workflow' && status?.workflowStatus?.uid !== undefined);
    if (cached || !matters || this.#state.confirmedGone.has(id)) return cached;

    const cache = children.cacheFor(id.role);
    const live = await hub.get(cache.resource, id).catch((error: unknown) => {
      // The operator's right to a namespace's Secrets goes with that namespace.
      if (id.role !== 'kubeconfig' || !hasStatus(error, 403)) throw error;
    });
    if (live && belongsTo(metadata.uid, live)) {
      cache.remember(live);
      return digest(live);
    }
    if (ended || id.role === 'kubeconfig') this.#state.confirmedGone.add(id);
    return undefined;
  }

  #child({ id: { role, kind, name, namespace, target }, object }: ObservedChild): Child {
    const state: Child['state'] = !object ? 'absent' : object.metadata.deletionTimestamp ? 'deleting' : 'present';
    const outdated = object !== undefined && this.#isOutdated({ role, kind, name, namespace, target }, object);
    const view = object?.application;
    const child = { role, kind, name, namespace, target, state, blocker: object?.blocker, outdated } as const;
    if (role !== 'application') return child;
    const { targets } = this.#state.desiredObjects(this.#experiment);
    const plan = targets.flatMap(({ applications }) => applications).find((each) => each.name === name);
    return {
      ...child,
      readiness: view && plan && this.#readiness(plan, view),
      sync: view?.sync,
      components: plan?.delivery.components.length,
      replaces: plan?.replaces,
    };
  }

  #isOutdated(id: ChildId, { metadata, application }: Digest): boolean {
    const { status, metadata: own } = this.#experiment;
    if (id.kind === 'Secret') {
      const fingerprint = this.#state.fingerprint(id.target ?? '');
      return fingerprint !== undefined && metadata.annotations?.[credentialsAnnotation] !== fingerprint;
    }
    if (!status?.timeline?.restarted) return false;
    // A deployment also undoes what the last workflow changed. A test leaves the cluster as it finds it.
    const isDeployment = own.annotations?.[annotations.pauseAfter] === 'deploy' && !status.timeline.submitted;
    if (isDeployment && application?.sync.automated === false) return true;
    return metadata.annotations?.[inputsAnnotation] !== inputsOf(this.#state.desiredObjects(this.#experiment), id);
  }

  async #target(target: TargetPlan): Promise<TargetView> {
    const { name, cluster: spec } = target.spec;
    const request = requestFor(this.#experiment, target);
    let provider: Provider | undefined;
    let cluster: ClusterView;
    try {
      provider = this.#context.clusters.providerFor(this.#experiment, target);
      const state = await within(providerTimeoutMs, `the ${spec.type} provider`, provider.observe(request));
      cluster = this.#clusterView(name, state);
    } catch (error) {
      this.#lookAgainIn(retryMs);
      cluster = { kind: error instanceof TerminalError ? 'failed' : 'unknown', message: redact(messageOf(error)) };
    }
    const components: ComponentStatus[] = [];
    const applications = this.#state.applications(this.#experiment, target);
    for (const { plan, view } of applications) components.push(...(await this.#components(target, plan, view)));
    const deployed = cluster.kind === 'ready' && applications.every(({ view }) => view?.state === 'ready');
    const [ownsCluster, leaksResources] = [provider?.ownsCluster ?? true, provider?.leaksResources(request) ?? false];
    return {
      name,
      clusterName: provider?.clusterName(request) ?? name,
      cluster,
      footprint: ownsCluster ? 'cluster' : spec.type === 'existing' ? 'namespaces' : 'none',
      needsDrain: leaksResources || spec.borrowFrom !== undefined,
      leaksResources,
      needsReset: spec.borrowFrom !== undefined && isTrial(this.#experiment),
      tainted: this.#state.tainted.get(name),
      retained: leaksResources || target.shared ? await this.#retained(target) : undefined,
      features: deployed && applications.length > 0 ? await this.#features(target) : undefined,
      components,
    };
  }

  /** Asked once teardown has begun, until the cluster answers. */
  async #retained(target: TargetPlan): Promise<TargetView['retained']> {
    const { name } = target.spec;
    const { retained } = this.#state;
    const cluster = this.#experiment.status?.timeline?.teardown && !retained.has(name) && this.#state.cluster(target);
    // A local hub's own volumes go with it.
    if (cluster && !(target.spec.cluster.type === 'hub' && this.#context.config.images.local)) {
      const listed = retainedVolumes(cluster, target.shared ? target.namespaces : undefined);
      await within(providerTimeoutMs / 4, 'the cluster', listed).then(
        (volumes) => retained.set(name, volumes),
        (error: unknown) => hasStatus(error, 403) && retained.set(name, []),
      );
    }
    return retained.get(name);
  }

  /** Asked until the answer is `ready`, and only before the workflow. */
  async #features(target: TargetPlan): Promise<TargetView['features']> {
    const { name } = target.spec;
    const { workflowStatus, timeline } = this.#experiment.status ?? {};
    const cluster = this.#state.cluster(target);
    if (!cluster || workflowStatus || timeline?.ended || this.#state.featuresReady.has(name)) return undefined;
    const options = featureOptions(target, this.#context.hubCluster);
    const checked = yieldToTargetPolicies(this.#context, this.#experiment, target).then(() =>
      checkFeatures(cluster, options),
    );
    const features = await within(providerTimeoutMs, 'the cluster', checked).catch((error: unknown) => ({
      state: 'waiting' as const,
      message: `its cluster cannot be read: ${redact(messageOf(error))}`,
    }));
    if ('buildMs' in features) this.#state.addonBuildMs = Math.max(this.#state.addonBuildMs, features.buildMs ?? 0);
    if (features.state === 'ready') this.#state.featuresReady.add(name);
    else this.#lookAgainIn(featuresEveryMs);
    return features;
  }

  #clusterView(target: string, state: ClusterState): ClusterView {
    if (state.kind === 'ready') {
      this.#state.reached(target, state.access);
      return { kind: 'ready', endpoint: state.access.credentials.server, address: state.access.address };
    }
    this.#state.reached(target, undefined);
    if (state.kind !== 'absent' || !this.#state.creating.has(target)) return state;
    this.#lookAgainIn(retryMs);
    return { kind: 'creating', waitingFor: 'its provider to answer' };
  }

  async #components(target: TargetPlan, planned: ApplicationPlan, view?: ApplicationView): Promise<ComponentStatus[]> {
    const { namespace, delivery } = planned;
    const timeline = this.#experiment.status?.timeline ?? {};
    if (view?.state === 'waiting' && !timeline.ended && !this.#experiment.status?.workflowStatus)
      await this.#diagnose(target, planned);
    return delivery.components.map((component) => ({
      name: component.name,
      namespace,
      health: view?.health ?? 'Missing',
      message: view && view.state !== 'ready' ? this.#readiness(planned, view).message : undefined,
      revisions: view?.revisions.length ? component.sources.map((index) => view.revisions[index] ?? '') : undefined,
    }));
  }

  /** Looks at the pods behind an Application that takes its time. Nothing watches a target, so this is on a timer. */
  async #diagnose(target: TargetPlan, { name, namespace }: ApplicationPlan): Promise<void> {
    const now = this.#context.now();
    const diagnosis = this.#state.diagnoses.get(name) ?? { nextAt: now + diagnoseEveryMs, looks: 0 };
    this.#state.diagnoses.set(name, diagnosis);
    if (now >= diagnosis.nextAt) {
      diagnosis.nextAt = now + diagnoseEveryMs * Math.min(Math.ceil(++diagnosis.looks / 3), 10);
      const cluster = this.#state.cluster(target);
      const { restarted } = this.#experiment.status?.timeline ?? {};
      const times = { now, updatedAt: restarted ? Date.parse(restarted) : undefined };
      const found = cluster && within(retryMs, 'the cluster', diagnose(cluster, namespace, times));
      Object.assign(diagnosis, await found?.catch(() => undefined));
    }
    this.#lookAgainIn(diagnosis.nextAt - now);
  }

  #readiness({ name, delivery }: ApplicationPlan, { state, message, stall, images }: ApplicationView): Readiness {
    const { cause, hopeless } = (state === 'waiting' && this.#state.diagnoses.get(name)) || {};
    const failure = hopeless ?? (state === 'ready' ? unreplacedImage(delivery, images) : undefined);
    if (failure) return { state: 'failed', message: redact(failure) };
    return { state, stall, message: cause ? `${message}: ${redact(cause)}` : message };
  }
}
