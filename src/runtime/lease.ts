import { setTimeout as sleep } from 'node:timers/promises';
import type { Objects } from '../kube/client.ts';
import { type KubeObject, type Ref, resource } from '../kube/objects.ts';
import { messageOf } from '../system/errors.ts';
import type { Log } from '../system/log.ts';

type LeaseSpec = {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
};
type LeaseObject = KubeObject & { spec: LeaseSpec };

export const leases = resource<LeaseObject>('coordination.k8s.io/v1', 'Lease');

export type LeaseOptions = Ref & { identity: string; log: Log; durationSeconds?: number };

/**
 * Leader election. No clocks are compared between machines: a candidate times how long the Lease has stayed
 * unchanged, and a leader stands down after two thirds of that time, counted from before its last renewal.
 */
export class Lease {
  readonly #kube: Objects;
  readonly #options: LeaseOptions;
  readonly #durationMs: number;
  #seen = { version: '', at: 0 };
  #validUntil = -Infinity;
  #readAt = -Infinity;

  constructor(kube: Objects, options: LeaseOptions) {
    this.#kube = kube;
    this.#options = options;
    this.#durationMs = (options.durationSeconds ?? 15) * 1000;
  }

  /** Asked before each write. It turns false by itself, so a leader that was paused knows before any timer fires. */
  get held(): boolean {
    return performance.now() < this.#validUntil;
  }

  /** Whether the API server has answered lately. */
  get inTouch(): boolean {
    return performance.now() - this.#readAt < this.#durationMs;
  }

  /** Resolves true once we lead, or false if the signal fires first. */
  async acquire(signal: AbortSignal): Promise<boolean> {
    while (!signal.aborted) {
      await this.#tryAcquire();
      if (this.held) return true;
      await this.#pause(signal);
    }
    return false;
  }

  /** Renews the Lease, and resolves when it is lost or the signal fires. */
  async keep(signal: AbortSignal): Promise<void> {
    let renewal: Promise<void> | undefined;
    for (;;) {
      await this.#pause(signal);
      if (signal.aborted) return renewal;
      if (!this.held) return;
      // Not awaited: a request that hangs must not keep us from noticing that time is up.
      renewal ??= this.#tryAcquire().finally(() => (renewal = undefined));
    }
  }

  /** Lets the next candidate in without waiting. */
  async release(): Promise<void> {
    this.#validUntil = -Infinity;
    const lease = await this.#kube.get(leases, this.#options);
    if (lease?.spec.holderIdentity !== this.#options.identity) return;
    await this.#kube.replace({ ...lease, spec: { ...lease.spec, holderIdentity: '' } });
  }

  async #tryAcquire(): Promise<void> {
    const { name, namespace, identity, log } = this.#options;
    const began = performance.now();
    try {
      const lease = await this.#kube.get(leases, this.#options);
      this.#readAt = began;
      const ours = lease?.spec.holderIdentity === identity;
      if (lease && !ours && !this.#lapsed(lease)) return void (this.#validUntil = -Infinity);
      // A Lease's times need six fractional digits.
      const now = new Date().toISOString().replace('Z', '000Z');
      const takeover = {
        holderIdentity: identity,
        acquireTime: now,
        leaseTransitions: (lease?.spec.leaseTransitions ?? -1) + 1,
      };
      const spec = { ...(ours ? lease.spec : takeover), renewTime: now, leaseDurationSeconds: this.#durationMs / 1000 };
      if (lease) await this.#kube.replace({ ...lease, spec });
      else
        await this.#kube.create({
          apiVersion: leases.apiVersion,
          kind: leases.kind,
          metadata: { name, namespace },
          spec,
        });
      this.#validUntil = began + (this.#durationMs * 2) / 3;
    } catch (error) {
      log.warn({ lease: name, error: messageOf(error) }, 'could not acquire the lease');
    }
  }

  #lapsed({ metadata: { resourceVersion = '' }, spec }: LeaseObject): boolean {
    if (resourceVersion !== this.#seen.version) this.#seen = { version: resourceVersion, at: performance.now() };
    return !spec.holderIdentity || performance.now() - this.#seen.at > (spec.leaseDurationSeconds ?? 0) * 1000;
  }

  async #pause(signal: AbortSignal): Promise<void> {
    await sleep(this.#durationMs / 7, undefined, { signal }).catch(() => undefined);
  }
}
