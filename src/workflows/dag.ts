// The order of a DAG's tasks, worked out once for all the questions that the checks ask of it.

export type Task = { name: string; depends?: string; dependencies?: string[] };

/** The tasks that `task` names in `dependencies` or `depends`. */
export function dependenciesOf({ depends, dependencies = [] }: Task): string[] {
  const terms = depends?.match(/[A-Za-z0-9][-A-Za-z0-9.]*/g) ?? [];
  return [...new Set([...dependencies, ...terms.map((term) => term.replace(/\..*/, ''))])];
}

export class Dag {
  readonly #parents = new Map<string, string[]>();
  /** Each task after its dependencies. A task on a cycle, or after one, is absent. */
  readonly #order = new Map<string, number>();
  /** For each task, one bit for each of its ancestors, at the ancestor's position in the order. */
  #ancestors?: Map<string, bigint>;

  constructor(tasks: Task[]) {
    const names = new Set(tasks.map(({ name }) => name));
    const children = new Map([...names].map((name): [string, string[]] => [name, []]));
    for (const task of tasks)
      this.#parents.set(
        task.name,
        dependenciesOf(task).filter((name) => names.has(name)),
      );
    const waiting = new Map<string, number>();
    for (const [name, parents] of this.#parents) {
      waiting.set(name, parents.length);
      for (const parent of parents) children.get(parent)?.push(name);
      if (parents.length === 0) this.#order.set(name, this.#order.size);
    }
    for (const name of this.#order.keys())
      for (const child of children.get(name) ?? []) {
        const left = (waiting.get(child) ?? 0) - 1;
        waiting.set(child, left);
        if (left === 0) this.#order.set(child, this.#order.size);
      }
  }

  /** Whether `ancestor` ends before `task` starts. True where a cycle leaves `task` with no place in the order. */
  dependsOn(task: string, ancestor: string): boolean {
    const position = this.#order.get(ancestor);
    if (!this.#order.has(task)) return true;
    if (position === undefined) return false;
    this.#ancestors ??= this.#allAncestors();
    return (((this.#ancestors.get(task) ?? 0n) >> BigInt(position)) & 1n) === 1n;
  }

  /** The given tasks, and every task that comes after one of them. */
  withDescendants(names: string[]): Set<string> {
    const found = new Set(names);
    for (const name of this.#order.keys())
      if (this.#parents.get(name)?.some((each) => found.has(each))) found.add(name);
    return found;
  }

  /** One task of each cycle that a walk along the dependencies finds. */
  cycles(): Set<string> {
    const found = new Set<string>();
    const walkOf = new Map<string, string>();
    for (const start of this.#parents.keys()) {
      let name: string | undefined = this.#order.has(start) ? undefined : start;
      while (name !== undefined && !walkOf.has(name)) {
        walkOf.set(name, start);
        name = this.#parents.get(name)?.find((parent) => !this.#order.has(parent));
      }
      if (name !== undefined && walkOf.get(name) === start) found.add(name);
    }
    return found;
  }

  #allAncestors(): Map<string, bigint> {
    const ancestors = new Map<string, bigint>();
    for (const name of this.#order.keys()) {
      let bits = 0n;
      for (const parent of this.#parents.get(name) ?? [])
        bits |= (ancestors.get(parent) ?? 0n) | (1n << BigInt(this.#order.get(parent) ?? 0));
      ancestors.set(name, bits);
    }
    return ancestors;
  }
}
