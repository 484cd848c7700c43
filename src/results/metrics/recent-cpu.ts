// The operator hears of a load's start up to a second late, by which time a burst may be over. So until then it keeps
// enough readings of the lab's CPU counters to tell what each counter stood at when the load began.
import type { Points } from '../format.ts';

const everyMs = 100;

/** In seconds. */
const kept = 5;
const longestGap = 0.5;

export class RecentCpu<Pod> {
  readonly #read: () => [Pod, number][];
  readonly #points = new Map<Pod, Points>();
  #isUnderLoad = false;

  /** `read` gives each pod's counter as it is now. */
  constructor(read: () => [Pod, number][], stopped: AbortSignal) {
    this.#read = read;
    const timer = setInterval(() => this.#add(), everyMs).unref();
    stopped.addEventListener('abort', () => clearInterval(timer));
  }

  /** The counter, at `time`, of each pod that was read shortly before and after it. Reading pauses until `resume`. */
  pauseAt(time: number): [Pod, number][] {
    this.#add();
    this.#isUnderLoad = true;
    const all = [...this.#points];
    this.#points.clear();
    return all.flatMap(([pod, points]): [Pod, number][] => {
      const next = points.findIndex(([at]) => at >= time);
      const [before, after] = [points[next - 1], points[next]];
      if (!before || !after || after[0] - before[0] > longestGap) return [];
      return [[pod, before[1] + ((after[1] - before[1]) * (time - before[0])) / (after[0] - before[0])]];
    });
  }

  resume(): void {
    this.#isUnderLoad = false;
  }

  #add(): void {
    const now = Date.now() / 1000;
    for (const [pod, cpu] of this.#isUnderLoad ? [] : this.#read()) {
      const fresh = this.#points.get(pod)?.filter(([at]) => at > now - kept) ?? [];
      this.#points.set(pod, [...fresh, [now, cpu]]);
    }
  }
}
