// Carries out a run's faults on its targets. lifecycle/experiment/faults.ts decides when.
import { type OperatorConfig, publicImages } from '../../api/config/config.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { describeFault, type Fault, faultTime, subjectOf } from '../../api/experiment/faults.ts';
import { killPods, readyPodCount } from '../../faults/kill.ts';
import { replaceOldClients } from '../../faults/old-connections.ts';
import { addDelay, insertProxy, removeDelay, removeProxies, setConnected, whyUnused } from '../../faults/proxy.ts';
import { FaultRefused, type LiveSubject } from '../../faults/subjects.ts';
import { hasStatus } from '../../kube/errors.ts';
import { TerminalError } from '../../providers/provider.ts';
import type { Readings } from '../../results/metrics/readings.ts';
import { messageOf } from '../../system/errors.ts';
import { allSettledOrThrow } from '../../system/parallel.ts';
import type { ExperimentState } from './state.ts';

type Deployed = LiveSubject & { target: string };

function idOf({ target, namespace, name }: Deployed): string {
  return `${target}/${namespace}/${name}`;
}

export class FaultInjector {
  readonly #state: ExperimentState;
  readonly #experiment: Experiment;
  readonly #faults: Fault[];

  constructor(state: ExperimentState, experiment: Experiment) {
    this.#state = state;
    this.#experiment = experiment;
    this.#faults = experiment.spec.faults ?? [];
  }

  /** Finds each fault's object, and gives each Service among them a proxy. Throws until that is done. */
  async prepare(config: OperatorConfig): Promise<void> {
    const services = this.#faults.map((each) => this.#subject(each)).filter(({ kind }) => kind === 'Service');
    const distinct = new Map(services.map((each) => [idOf(each), each]));
    await allSettledOrThrow([...distinct.values()].map((service) => this.#proxy(service, config))).catch(
      (error: unknown) => {
        if (error instanceof FaultRefused) throw new TerminalError(error.message);
        const advice = "A delay or a cut on a hub target needs the chart's rbac.networkFaults";
        throw hasStatus(error, 403) ? new TerminalError(`${messageOf(error)}. ${advice}`) : error;
      },
    );
  }

  async #proxy(service: Deployed, { images }: OperatorConfig): Promise<void> {
    const type = this.#experiment.spec.targets.find(({ name }) => name === service.target)?.cluster.type;
    const isLocal = images.local && (type === 'local' || type === 'hub');
    const imageOf = (program: 'toxiproxy' | 'busybox'): string =>
      images[program] ?? (isLocal ? `petri.local/${program}` : publicImages[program]);
    const image = imageOf('toxiproxy');
    const program = image.startsWith('petri.local/') ? 'toxiproxy' : undefined;
    const inserted = await insertProxy(service, { image, program });
    const deployed = this.#deployed().filter(({ target }) => target === service.target);
    await replaceOldClients(service.cluster, { ...inserted, busybox: imageOf('busybox'), deployed });
  }

  /** Gives how many pods it killed. */
  async start(index: number): Promise<number | undefined> {
    const fault = this.#faults[index] ?? { at: '' };
    const subject = this.#subject(fault);
    const loadStart = Date.parse(this.#experiment.status?.timeline?.loadStarted ?? '');
    if (fault.kill) return killPods(subject, loadStart + faultTime(fault.at));
    await (fault.cut ? setConnected(subject, false) : addDelay(subject, `fault-${index}`, faultTime(fault.delay)));
    return undefined;
  }

  async end(index: number): Promise<void> {
    const fault = this.#faults[index] ?? { at: '' };
    const subject = this.#subject(fault);
    if (fault.delay) return removeDelay(subject, `fault-${index}`);
    const endsAt = (each: Fault): number => faultTime(each.at) + faultTime(each.for);
    const isStillCut = this.#faults.some((other, position) => {
      const { startedAt, endedAt } = this.#experiment.status?.faults?.[position] ?? {};
      const outlasts = other.cut && startedAt && !endedAt && endsAt(other) > endsAt(fault);
      return outlasts && idOf(this.#subject(other)) === idOf(subject);
    });
    if (!isStillCut) await setConnected(subject, true);
  }

  /** Needs nothing of the spec, which may already be that of the next round. */
  async undo(): Promise<void> {
    const services = this.#deployed().filter(({ kind }) => kind === 'Service');
    const places = new Map(services.map((each) => [`${each.target}/${each.namespace}`, each]));
    await allSettledOrThrow([...places.values()].map(({ cluster, namespace }) => removeProxies(cluster, namespace)));
  }

  /** What the targets show once the workflow has ended: a killed workload that is not back, or a proxy that nobody called. */
  async evidence(): Promise<Readings> {
    const found: Required<Pick<Readings, 'breaches' | 'gaps'>> = { breaches: [], gaps: [] };
    for (const [index, fault] of this.#faults.entries()) {
      const { startedAt, pods = 0 } = this.#experiment.status?.faults?.[index] ?? {};
      if (!startedAt) continue;
      const name = `the fault "${describeFault(fault)}"`;
      try {
        const subject = this.#subject(fault);
        const unused = fault.kill ? pods === 0 && 'no pod was running' : await whyUnused(subject);
        if (unused) found.gaps.push(`${name} hit nothing: ${unused}`);
        else if (fault.kill && (await readyPodCount(subject)) === 0)
          found.breaches.push(`${subject.kind} ${subject.name} had not recovered from ${name}: no pod of it was ready`);
      } catch (error) {
        found.gaps.push(`it is unknown what ${name} did: ${messageOf(error)}`);
      }
    }
    return { metrics: [], ...found };
  }

  #subject(fault: Fault): Deployed {
    const found = subjectOf(fault, this.#deployed());
    if ('problem' in found) throw new TerminalError(`"${describeFault(fault)}": ${found.problem}`);
    return found;
  }

  /** By Argo CD's account, so that no fault can touch anyone else's object. */
  #deployed(): Deployed[] {
    return this.#state.desiredObjects(this.#experiment).targets.flatMap((plan) => {
      const cluster = this.#state.cluster(plan);
      if (!cluster) throw new Error(`the cluster of target "${plan.spec.name}" cannot be reached`);
      return this.#state
        .applications(this.#experiment, plan)
        .flatMap(({ view }) => [...(view?.workloads ?? []), ...(view?.services ?? [])])
        .map((object) => ({ ...object, cluster, target: plan.spec.name }));
    });
  }
}
