import { messageOf } from '../system/errors.ts';
import type { Log } from '../system/log.ts';
import { WorkQueue } from './queue.ts';

/** How a reconcile ends. One that throws is retried with back-off. */
export type Outcome = { kind: 'done' } | { kind: 'wake'; at: number };

export type ControllerOptions = {
  name: string;
  log: Log;
  /** Gets `namespace/name`, never an event: it reads the present state itself. */
  reconcile: (key: string) => Promise<Outcome>;
  concurrency?: number;
  /** While this holds, slow reconciles keep their slots: more of them would only wait in the same line, in memory. */
  congested?: () => boolean;
  measured?: (seconds: number, failed: boolean) => void;
};

/** A reconcile that takes longer gives up its slot, so that what hangs for some delays no other. */
const slotLeaseMs = 1000;

export function wakeAt(at: number | undefined): Outcome {
  return at === undefined || at === Infinity ? { kind: 'done' } : { kind: 'wake', at };
}

/** From 100 ms, doubling to half a minute. */
export function backoffMs(failures: number): number {
  return Math.min(30_000, 100 * 2 ** (failures - 1));
}

export class Controller {
  readonly #options: ControllerOptions;
  readonly #queue = new WorkQueue(() => this.#schedule());
  readonly #failures = new Map<string, number>();
  readonly #running = new Set<Promise<void>>();
  #state: 'waiting' | 'started' | 'stopped' = 'waiting';
  #freeSlots: number;
  #scheduled = false;
  #count = 0;

  constructor(options: ControllerOptions) {
    this.#options = options;
    this.#freeSlots = options.concurrency ?? 32;
  }

  get depth(): number {
    return this.#queue.depth;
  }

  /** Keys may be added before `start`, while the caches fill. */
  enqueue(key: string, isNew = false): void {
    if (this.#state !== 'stopped') this.#queue.add(key, isNew);
  }

  start(): void {
    if (this.#state === 'waiting') this.#state = 'started';
    this.#schedule();
  }

  /** Takes no more keys, and resolves when the reconciles under way have ended. */
  async stop(): Promise<void> {
    this.#state = 'stopped';
    this.#queue.clear();
    await Promise.all(this.#running);
  }

  /** Waits for the end of this turn of the event loop, so that a burst of events makes one reconcile. */
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      while (this.#state === 'started' && this.#freeSlots > 0) {
        const key = this.#queue.take();
        if (key === undefined) return;
        const work = this.#work(key).finally(() => this.#running.delete(work));
        this.#running.add(work);
      }
    });
  }

  async #work(key: string): Promise<void> {
    const { name, log, reconcile, measured } = this.#options;
    const release = this.#takeSlot();
    const reconcileId = ++this.#count;
    const began = performance.now();
    let outcome: Outcome;
    try {
      outcome = await reconcile(key);
      this.#failures.delete(key);
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      log.warn({ controller: name, key, reconcileId, failures, error: messageOf(error) }, 'reconcile failed');
      outcome = wakeAt(Date.now() + backoffMs(failures) * (0.5 + Math.random() / 2));
    }
    measured?.((performance.now() - began) / 1000, this.#failures.has(key));
    release();
    this.#queue.done(key);
    if (outcome.kind === 'wake' && this.#state === 'started') this.#queue.addAt(key, outcome.at);
  }

  #takeSlot(): () => void {
    let held = true;
    const release = (): void => {
      if (held) this.#freeSlots++;
      held = false;
      clearTimeout(lease);
      this.#schedule();
    };
    const lease: NodeJS.Timeout = setTimeout(
      () => (this.#options.congested?.() ? lease.refresh() : release()),
      slotLeaseMs,
    );
    this.#freeSlots--;
    return release;
  }
}
