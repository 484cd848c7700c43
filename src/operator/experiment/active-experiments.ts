import type { Experiment } from '../../api/experiment/experiment.ts';
import { areTargetsRemoved } from '../../api/experiment/status.ts';
import { keyOf, type Ref } from '../../kube/objects.ts';
import type { Cache } from '../../runtime/cache.ts';

/** The Experiments that are still going, so that nothing has to look through the many that have finished. */
export class ActiveExperiments {
  readonly #live = new Map<string, Experiment>();
  readonly #borrowers = new Map<string, Experiment>();
  /** The UIDs of the Experiments that were given a concurrency slot, which their status may not show yet. */
  readonly #granted = new Set<string>();

  /** `wake` gets the key of each Experiment that waits for a slot that may be free, or whose lender has changed. */
  constructor(experiments: Cache<Experiment>, limited: boolean, wake: (key: string) => void) {
    experiments.onChange((experiment, gone) => {
      const { uid, namespace } = experiment.metadata;
      const leaving = gone || experiment.status?.timeline?.cleanedUp !== undefined;
      const wasLive = this.#live.has(uid);
      if (leaving) {
        this.#live.delete(uid);
        this.#granted.delete(uid);
      } else {
        this.#live.set(uid, experiment);
      }
      if (!leaving && lendersOf(experiment).length > 0) this.#borrowers.set(uid, experiment);
      else this.#borrowers.delete(uid);

      for (const borrower of this.borrowersOf(experiment.metadata)) wake(keyOf(borrower));
      if (!limited || !wasLive || (!leaving && needsSlot(experiment))) return;
      for (const other of this.in(namespace)) if (!other.status?.timeline?.admitted) wake(keyOf(other.metadata));
    });
  }

  get live(): Experiment[] {
    return [...this.#live.values()];
  }

  in(namespace: string): Experiment[] {
    return this.live.filter(({ metadata }) => metadata.namespace === namespace);
  }

  borrowersOf({ namespace, name }: Ref): Ref[] {
    const borrowers = [...this.#borrowers.values()].filter(
      (each) => each.metadata.namespace === namespace && lendersOf(each).includes(name),
    );
    return borrowers.map(({ metadata }) => metadata);
  }

  /**
   * Whether the Experiment may start under `maxConcurrent`, oldest first. Experiments that only borrow clusters take
   * turns in the slot of the clusters' owner.
   */
  hasSlot(experiment: Experiment, limit: number | undefined): boolean {
    if (limit === undefined || experiment.status?.timeline?.admitted || this.#granted.has(experiment.metadata.uid))
      return true;
    const others = this.in(experiment.metadata.namespace);
    const ahead = others.filter(
      (other) =>
        other.status?.timeline?.admitted || this.#granted.has(other.metadata.uid) || ageKey(other) < ageKey(experiment),
    );
    const lenders = lendersOf(experiment);
    const waits = needsSlot(experiment)
      ? ahead.filter(needsSlot).length >= limit
      : others.some(({ metadata, status }) => lenders.includes(metadata.name) && !status?.timeline?.admitted) ||
        ahead.some(
          (other) => !areTargetsRemoved(other.status) && lendersOf(other).some((name) => lenders.includes(name)),
        );
    if (!waits) this.#granted.add(experiment.metadata.uid);
    return !waits;
  }
}

function needsSlot({ spec, status }: Experiment): boolean {
  const borrows = spec.targets.some(({ cluster }) => cluster.borrowFrom !== undefined);
  const creates = spec.targets.some(
    ({ cluster }) => cluster.borrowFrom === undefined && cluster.type !== 'hub' && cluster.type !== 'existing',
  );
  const leftovers = (status?.cleanup?.leftovers.length ?? 0) > 0;
  return (creates || !borrows) && (leftovers || !areTargetsRemoved(status));
}

function lendersOf({ spec }: Experiment): string[] {
  return spec.targets.flatMap(({ cluster }) => cluster.borrowFrom ?? []);
}

function ageKey({ metadata }: Experiment): string {
  return `${metadata.creationTimestamp} ${metadata.name}`;
}
