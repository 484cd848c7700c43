import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describeItems } from '../../lifecycle/receipt.ts';
import { InputError, LeftoverError } from '../../system/errors.ts';
import { NotFoundError } from '../hub.ts';
import { type Forward, forwardService } from '../port-forward.ts';
import { outcomeOf } from '../run/outcome.ts';
import { tearDownRun } from '../run/teardown.ts';
import { runWorkflow } from '../run/test.ts';
import type { Session } from '../session.ts';
import { kubeconfigFor } from '../target-access.ts';
import type { Deployment, Outcome, RunOptions, ServiceOptions } from './types.ts';

export class DeployedExperiment implements Deployment {
  readonly name: string;
  readonly namespace: string;
  readonly #uid: string | undefined;
  readonly #session: (call?: RunOptions) => Session;
  readonly #forwards = new Map<string, Promise<Forward>>();
  /** The folder that the program named when it deployed. */
  readonly #wanted: string | undefined;
  /** The folder of the latest results. Undefined until the program has named one or run the workflow. */
  #results: string | undefined;
  #isKept = false;
  #closed: Promise<void> | undefined;

  constructor({ name, namespace, uid }: Outcome, session: (call?: RunOptions) => Session, results: string | undefined) {
    this.name = name;
    this.namespace = namespace;
    this.#uid = uid;
    this.#session = session;
    this.#results = this.#wanted = results;
  }

  kubeconfig(target?: string): Promise<string> {
    return kubeconfigFor(this.#session(), this.#record, target);
  }

  async url(service: string, options: ServiceOptions = {}): Promise<string> {
    if (this.#closed) throw new InputError(`${this.name} is closed.`);
    const key = JSON.stringify([service, options]);
    const forward = this.#forwards.get(key) ?? forwardService(this.#session(), this.#record, service, options);
    this.#forwards.set(key, forward);
    forward.catch(() => this.#forwards.delete(key));
    return (await forward).url;
  }

  async test(options: RunOptions = {}): Promise<Outcome> {
    const finished = await runWorkflow(this.#session(options), this.#record, {
      results: options.results ?? this.#wanted,
    });
    this.#results = finished.saved.folder ?? this.#results;
    return outcomeOf(finished);
  }

  keep(): void {
    this.#isKept = true;
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  get #record(): string {
    return `experiment/${this.name}`;
  }

  async #close(): Promise<void> {
    await Promise.allSettled([...this.#forwards.values()].map(async (forward) => (await forward).close()));
    if (this.#isKept) return;
    // A deployment that was only used has measured nothing, and leaves no folder in the program's way.
    const scratch = await mkdtemp(join(tmpdir(), 'petri-deployment-'));
    const leftovers: string[] = [];
    const session = { ...this.#session(), reportLeftovers: (lines: string[]) => void leftovers.push(...lines) };
    try {
      const ended = await tearDownRun(session, this.#record, { uid: this.#uid, results: this.#results ?? scratch });
      const items = ended.kind === 'Experiment' ? ended.record.status?.cleanup?.leftovers : undefined;
      if (items?.length) leftovers.push(describeItems(items));
    } catch (error) {
      // The record goes only after all that the run made, as at its TTL.
      if (!(error instanceof NotFoundError)) throw error;
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
    if (leftovers.length > 0) throw new LeftoverError(`Left behind: ${leftovers.join(' ')}`);
  }
}
