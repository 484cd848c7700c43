/** Timers count process time, which stands still while a laptop sleeps, and overflow at 24.8 days. */
const longestTimerMs = 5 * 60_000;

/** Keys waiting for work. A key is queued at most once, and is never handed out again while it is being worked on. */
export class WorkQueue {
  readonly #ready = new Set<string>();
  /** Keys being worked on, each with whether it was added again meanwhile. */
  readonly #active = new Map<string, boolean>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  readonly #onReady: () => void;

  constructor(onReady: () => void) {
    this.#onReady = onReady;
  }

  get depth(): number {
    return this.#ready.size;
  }

  add(key: string): void {
    if (this.#active.has(key)) return void this.#active.set(key, true);
    this.#ready.add(key);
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
    const [key] = this.#ready;
    if (key === undefined) return undefined;
    this.#ready.delete(key);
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
    for (const key of this.#timers.keys()) this.#cancel(key);
  }

  #cancel(key: string): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }
}
