/** Timers count process time, which stands still while a laptop sleeps, and overflow at 24.8 days. */
const longestTimerMs = 5 * 60_000;

/** Under load, at least one key in this many is a new one, so that none waits for ever. */
const newKeyEvery = 16;

/**
 * Keys waiting for work. A key is queued at most once, and is never handed out again while it is being worked on.
 * Work that is under way goes before new work: in a burst each object then finishes soon, and few are in memory at once.
 */
export class WorkQueue {
  readonly #ready = new Set<string>();
  readonly #new = new Set<string>();
  /** Keys being worked on, each with whether it was added again meanwhile. */
  readonly #active = new Map<string, boolean>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  readonly #onReady: () => void;
  #taken = 0;

  constructor(onReady: () => void) {
    this.#onReady = onReady;
  }

  get depth(): number {
    return this.#ready.size + this.#new.size;
  }

  add(key: string, isNew = false): void {
    if (this.#active.has(key)) return void this.#active.set(key, true);
    if (isNew && !this.#ready.has(key)) {
      this.#new.add(key);
    } else {
      this.#new.delete(key);
      this.#ready.add(key);
    }
    this.#onReady();
  }

  /** Of two deadlines for one key, the earlier wins. */
  addAt(key: string, at: number): void {
    if (at >= (this.#timers.get(key)?.at ?? Infinity)) return;
    this.#cancel(key);
    const fire = (): void => {
      this.#timers.delete(key);
      if (Date.now() < at) this.addAt(key, at);
      else this.add(key);
    };
    this.#timers.set(key, { at, timer: setTimeout(fire, Math.min(Math.max(0, at - Date.now()), longestTimerMs)) });
  }

  /** Taking a key cancels its deadline: the work about to be done sets the next. */
  take(): string | undefined {
    const [[underWay], [fresh]] = [this.#ready, this.#new];
    const key = ++this.#taken % newKeyEvery === 0 ? (fresh ?? underWay) : (underWay ?? fresh);
    if (key === undefined) return undefined;
    this.#ready.delete(key);
    this.#new.delete(key);
    this.#active.set(key, false);
    this.#cancel(key);
    return key;
  }

  done(key: string): void {
    const again = this.#active.get(key);
    this.#active.delete(key);
    if (again) this.add(key);
  }

  clear(): void {
    this.#ready.clear();
    this.#new.clear();
    for (const key of this.#timers.keys()) this.#cancel(key);
  }

  #cancel(key: string): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }
}
