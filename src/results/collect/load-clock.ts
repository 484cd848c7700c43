// Learns, while a workflow runs, when its load starts and ends. A k6 step says so in its log.
import { createInterface } from 'node:readline';
import pRetry from 'p-retry';
import type { Kube } from '../../kube/client.ts';
import { pathOf } from '../../kube/objects.ts';
import { watch } from '../../kube/watch.ts';
import { k6ParametersAnnotation } from '../../workflows/k6/inputs.ts';
import { loadMarks, loadReadyAnnotation } from '../../workflows/k6/run-script.ts';
import { isArgoContainer, type Pod, pods, workflowLabel } from './target.ts';

const markPattern = new RegExp(`(${loadMarks.start}|${loadMarks.end})(\\d{13})`);

export type LoadClockOptions = {
  namespace: string;
  workflow: string;
  /** Without k6, the load starts with the first step's container. */
  usesK6: boolean;
  /** Called once a load has started, with the time at which it did. */
  onStart(this: void, time: number): void;
  onEnd(this: void): void;
  /** Called when an interleaved load is ready, and waits for the others of its round. `ended` fires with its end. Never rejects. */
  onWaiting?(this: void, pod: Pod, ended: AbortSignal): Promise<void>;
};

export class LoadClock {
  /** When the first load began, in milliseconds since 1970. */
  startedAt: number | undefined;
  readonly #hub: Kube;
  readonly #options: LoadClockOptions;
  readonly #stopped = new AbortController();
  readonly #followed = new Set<string>();
  readonly #waiting = new Set<string>();
  /** An interleaved trial has only one load. */
  readonly #ended = new AbortController();

  constructor(hub: Kube, options: LoadClockOptions) {
    this.#hub = hub;
    this.#options = options;
    const selection = { namespace: options.namespace, labelSelector: `${workflowLabel}=${options.workflow}` };
    void watch(hub, pods, { ...selection, signal: this.#stopped.signal }, (event) => {
      if (event.type === 'changed') this.#see(event.object);
    });
  }

  stop(): void {
    this.#stopped.abort();
    this.#ended.abort();
  }

  #see(pod: Pod): void {
    const { uid = '', annotations } = pod.metadata;
    if (annotations?.[loadReadyAnnotation] && !this.#waiting.has(uid)) {
      this.#waiting.add(uid);
      void this.#options.onWaiting?.(pod, this.#ended.signal);
    }
    const step = pod.status?.containerStatuses?.find(({ name, state }) => !isArgoContainer(name) && !state?.waiting);
    const { startedAt } = (step?.state?.running ?? step?.state?.terminated ?? {}) as { startedAt?: string };
    if (!startedAt || this.#followed.has(uid)) return;
    this.#followed.add(uid);
    if (!this.#options.usesK6) {
      // A container's start is cut to the second.
      this.#began(Math.min(Date.now(), Date.parse(startedAt) + 1000));
    } else if (annotations?.[k6ParametersAnnotation]) {
      const retries = { retries: 8, minTimeout: 100, signal: this.#stopped.signal };
      // Without the mark no fault fires, and the verdict says so.
      void pRetry(() => this.#follow(pod), retries).catch(() => undefined);
    }
  }

  /** Reads only the first megabyte, since a load that fails writes a line for each request. */
  async #follow(pod: Pod): Promise<void> {
    const log = await this.#hub.transport.open({
      path: `${pathOf(pods, pod.metadata)}/log`,
      query: { container: 'main', follow: true, limitBytes: 2 ** 20 },
      signal: this.#stopped.signal,
      stream: true,
      idleMs: 0,
    });
    for await (const line of createInterface({ input: log })) {
      const [, mark, time] = markPattern.exec(line) ?? [];
      if (mark === loadMarks.start) this.#began(Number(time));
      if (mark !== loadMarks.end) continue;
      this.#options.onEnd();
      this.#ended.abort();
    }
  }

  #began(time: number): void {
    this.startedAt = Math.min(this.startedAt ?? time, time);
    // A load says so before its warm-up or its first scenario's delay.
    setTimeout(this.#options.onStart, Math.min(2 ** 31 - 1, Math.max(0, time - Date.now())), time).unref();
  }
}
