import type { Experiment } from '../api/experiment.ts';
import { isVacated } from '../api/status.ts';
import { keyOf, type Ref } from '../kube/objects.ts';
import type { Cache } from '../runtime/cache.ts';

/** The Experiments that are still going, so that nothing has to look through the many that have finished. */
export class Roster {
  readonly #live = new Map<string, Experiment>();
  readonly #borrowers = new Map<string, Experiment>();
  /** Granted a seat, which their status may not show yet. */
  readonly #seated = new Set<string>();

  /** `wake` is told of runs that were waiting for a seat, or that borrow from one that changed. */
  constructor(experiments: Cache<Experiment>, limited: boolean, wake: (key: string) => void) {
    experiments.onChange((experiment, gone) => {
      const { uid, namespace } = experiment.metadata;
      const leaving = gone || experiment.status?.timeline?.cleanedUp !== undefined;
      const wasLive = this.#live.has(uid);
      if (leaving) {
        this.#live.delete(uid);
        this.#seated.delete(uid);
      } else {
        this.#live.set(uid, experiment);
      }
      if (!leaving && lendersOf(experiment).length > 0) this.#borrowers.set(uid, experiment);
      else this.#borrowers.delete(uid);

      for (const borrower of this.borrowersOf(experiment.metadata)) wake(keyOf(borrower));
      if (!limited || !wasLive || (!leaving && needsSeat(experiment))) return;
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

  /** Seats go to the oldest first. Runs that only borrow share their lender's, one at a time. */
  hasSeat(experiment: Experiment, limit: number | undefined): boolean {
    if (limit === undefined || this.#seated.has(experiment.metadata.uid)) return true;
    const others = this.in(experiment.metadata.namespace);
    const ahead = others.filter(
      (other) =>
        other.status?.timeline?.admitted || this.#seated.has(other.metadata.uid) || ageKey(other) < ageKey(experiment),
    );
    const lenders = lendersOf(experiment);
    const waits = needsSeat(experiment)
      ? ahead.filter(needsSeat).length >= limit
      : others.some(({ metadata, status }) => lenders.includes(metadata.name) && !status?.timeline?.admitted) ||
        ahead.some((other) => !isVacated(other.status) && lendersOf(other).some((name) => lenders.includes(name)));
    if (!waits) this.#seated.add(experiment.metadata.uid);
    return !waits;
  }
}

function needsSeat({ spec, status }: Experiment): boolean {
  const borrows = spec.targets.some(({ cluster }) => cluster.borrowFrom !== undefined);
  const creates = spec.targets.some(
    ({ cluster }) => cluster.borrowFrom === undefined && cluster.type !== 'hub' && cluster.type !== 'existing',
  );
  const leftovers = (status?.cleanup?.leftovers.length ?? 0) > 0;
  return (creates || !borrows) && (leftovers || !isVacated(status));
}

function lendersOf({ spec }: Experiment): string[] {
  return spec.targets.flatMap(({ cluster }) => cluster.borrowFrom ?? []);
}

function ageKey({ metadata }: Experiment): string {
  return `${metadata.creationTimestamp} ${metadata.name}`;
}
