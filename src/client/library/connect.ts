import { describeItems } from '../../lifecycle/receipt.ts';
import { hasErrors, problemOf } from '../../system/diagnostics.ts';
import { LeftoverError, messageOf } from '../../system/errors.ts';
import { withHub } from '../hub.ts';
import { flatPlan, planProject } from '../plan.ts';
import { isResultFolder } from '../results/saved-result.ts';
import { outcomeOf } from '../run/outcome.ts';
import { runProject } from '../run/run.ts';
import { isRemote, type Session } from '../session.ts';
import { validatePaths } from '../validate.ts';
import { DeployedExperiment } from './deployment.ts';
import { sourceOf } from './projects.ts';
import { librarySession } from './session.ts';
import type { ConnectOptions, Deployment, Outcome, Petri, Project, RunOptions } from './types.ts';

/** A client of the local hub, which starts only for `run` and `deploy`, or of the shared hub that the options name. */
export async function connect(options: ConnectOptions = {}): Promise<Petri> {
  const session = librarySession(options);
  // A shared hub that cannot be used is reported now, and not at the first run.
  if (isRemote(session)) await withHub(session, async () => undefined);
  return new Client(options);
}

class Client implements Petri {
  readonly #options: ConnectOptions;
  readonly #closing = new AbortController();
  readonly #calls = new Set<Promise<unknown>>();
  readonly #deployments: Deployment[] = [];
  readonly #leftovers: string[] = [];
  #closed: Promise<void> | undefined;

  constructor(options: ConnectOptions) {
    this.#options = options;
  }

  validate(project: Project): ReturnType<Petri['validate']> {
    return this.#call({}, async (session) => {
      const { path, overrides } = sourceOf(project);
      const { diagnostics = [] } = isResultFolder(path) ? {} : await validatePaths(session, [path], overrides);
      return { valid: !hasErrors(diagnostics), problems: diagnostics.map(problemOf) };
    });
  }

  plan(project: Project): ReturnType<Petri['plan']> {
    return this.#call({}, async (session) => flatPlan(await planProject(session, sourceOf(project).loaded)));
  }

  run(project: Project, options: RunOptions = {}): Promise<Outcome> {
    return this.#call(options, async (session) => {
      const { loaded, overrides } = sourceOf(project);
      const { results, failIf = overrides.failIf } = options;
      return this.#outcomeOf(await runProject(session, loaded, { results, failIf }));
    });
  }

  deploy(project: Project, options: RunOptions = {}): Promise<Deployment> {
    const { results } = options;
    return this.#call(options, async (session) => {
      const outcome = this.#outcomeOf(
        await runProject(session, sourceOf(project).loaded, { results, pauseAfter: 'deploy' }),
      );
      if (!outcome.cleanup.held || outcome.verdict) {
        session.signal?.throwIfAborted();
        throw new Error(`${outcome.name} could not be deployed: ${outcome.message}`, { cause: outcome });
      }
      const sessionFor = (call?: RunOptions): Session => ({ ...this.#session(call), namespace: outcome.namespace });
      const deployment = new DeployedExperiment(outcome, sessionFor, results);
      this.#deployments.push(deployment);
      return deployment;
    });
  }

  close(): Promise<void> {
    return (this.#closed ??= this.#close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(): Promise<void> {
    this.#closing.abort(new Error('The client is closed.'));
    await Promise.allSettled(this.#calls);
    for (const deployment of this.#deployments)
      await deployment
        .close()
        .catch((error: unknown) => this.#leftovers.push(`${deployment.name}: ${messageOf(error)}`));
    if (this.#leftovers.length > 0) throw new LeftoverError(`Left behind:\n${this.#leftovers.join('\n')}`);
  }

  #session(call?: RunOptions): Session {
    return librarySession(this.#options, call, (leftovers) => this.#leftovers.push(...leftovers));
  }

  async #call<T>(options: RunOptions, work: (session: Session) => Promise<T>): Promise<T> {
    this.#closing.signal.throwIfAborted();
    const signal = AbortSignal.any([this.#closing.signal, ...(options.signal ? [options.signal] : [])]);
    const call = work(this.#session({ ...options, signal }));
    this.#calls.add(call);
    try {
      return await call;
    } catch (error) {
      if (error instanceof LeftoverError) this.#leftovers.push(error.message);
      throw error;
    } finally {
      this.#calls.delete(call);
    }
  }

  #outcomeOf(ended: Awaited<ReturnType<typeof runProject>>): Outcome {
    const cleanup = { held: true, removed: [], pending: [], leftovers: [] };
    if (ended.kind === 'Schedule')
      return { ...ended, phase: 'Scheduled', verdict: null, metrics: {}, comparisons: [], cleanup };
    const outcome = outcomeOf(ended);
    const { leftovers } = outcome.cleanup;
    if (leftovers.length > 0) this.#leftovers.push(`${outcome.name}: ${describeItems(leftovers)}`);
    return outcome;
  }
}
