// `petri dev`: deploys, and on each save updates the deployment and tests it, until the session's signal fires.
import { once } from 'node:events';
import { dirname, resolve } from 'node:path';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { areTargetsRemoved } from '../../api/experiment/status.ts';
import type { RunManifest } from '../../api/run-manifest.ts';
import { describeItems } from '../../lifecycle/receipt.ts';
import { isFolder, statOf } from '../../manifests/files.ts';
import { dockerfileOf } from '../../manifests/local/image-builds.ts';
import type { Overrides } from '../../manifests/run.ts';
import { shownPath } from '../../system/diagnostics.ts';
import { InputError, LeftoverError } from '../../system/errors.ts';
import { NotFoundError } from '../hub.ts';
import { loadManifests } from '../load.ts';
import type { LoadedProject } from '../loaded-project.ts';
import { resultsFolder } from '../results/destination.ts';
import type { SaveOptions } from '../results/run-saver.ts';
import type { FinishedExperiment } from '../run/finish.ts';
import { Superseded } from '../run/follow.ts';
import { runProject } from '../run/run.ts';
import { tearDownRun } from '../run/teardown.ts';
import { runWorkflow } from '../run/test.ts';
import type { Session } from '../session.ts';
import { Changes } from './changes.ts';

/** How one save ended. `unchanged` is a save that changed nothing of what is deployed and tested. */
export type DevEvent =
  | { kind: 'finished'; finished: FinishedExperiment }
  | { kind: 'error'; error: unknown }
  | { kind: 'unchanged' }
  | { kind: 'saved'; file: string };

export type DevOptions = Overrides & SaveOptions & { onEvent: (event: DevEvent) => void };

class Unchanged extends Error {}

/** Resolves with the deployment as it was removed, if there was one. */
export async function develop(
  session: Session & { signal: AbortSignal },
  path: string,
  options: DevOptions,
): Promise<FinishedExperiment | undefined> {
  if (!statOf(path)) throw new InputError(`There is no ${path} to watch.`);
  const { signal, notify } = session;
  const changes = new Changes([options.results ?? resultsFolder], (error) =>
    notify(`A file is not watched: ${String(error)}`, 'warning'),
  );
  changes.add([isFolder(path) ? resolve(path) : dirname(resolve(path))], []);
  const loop = new EditLoop(session, path, options, changes);
  try {
    while (!signal.aborted) {
      await loop.pass();
      const next = AbortSignal.any([signal, changes.signal]);
      if (!next.aborted) await once(next, 'abort');
      if (!signal.aborted) options.onEvent({ kind: 'saved', file: shownPath(String(changes.signal.reason)) });
      changes.reset();
    }
  } finally {
    await changes.close();
  }
  return loop.tearDown();
}

class EditLoop {
  readonly #session: Session;
  readonly #path: string;
  readonly #options: DevOptions;
  readonly #changes: Changes;
  #deployed: Experiment | undefined;
  #removed: FinishedExperiment | undefined;
  /** The spec that the last outcome was of, as JSON. */
  #judged: string | undefined;

  constructor(session: Session, path: string, options: DevOptions, changes: Changes) {
    this.#session = session;
    this.#path = path;
    this.#options = options;
    this.#changes = changes;
  }

  /** Rejects only where something is left behind. */
  async pass(): Promise<void> {
    const { signal } = this.#session;
    try {
      const finished = await this.#updateAndTest(await this.#load());
      const isRemoved = areTargetsRemoved(finished.record.status);
      if (isRemoved) this.#deployed = this.#judged = undefined;
      if (isRemoved && signal?.aborted) this.#removed = finished;
      else if (finished.record.status?.cleanup?.leftovers.length)
        throw new LeftoverError(describeItems(finished.record.status.cleanup.leftovers));
      else this.#options.onEvent({ kind: 'finished', finished });
    } catch (error) {
      if (error instanceof LeftoverError) throw error;
      if (error instanceof Unchanged) return this.#options.onEvent({ kind: 'unchanged' });
      this.#judged = undefined;
      const isExpected = signal?.aborted || (error instanceof Superseded && this.#changes.signal.aborted);
      if (!isExpected) this.#options.onEvent({ kind: 'error', error });
    }
  }

  async tearDown(): Promise<FinishedExperiment | undefined> {
    if (!this.#deployed) return this.#removed;
    const { name, namespace, uid } = this.#deployed.metadata;
    const session = { ...this.#session, namespace, signal: undefined };
    try {
      const ended = await tearDownRun(session, `experiment/${name}`, { uid, results: this.#options.results });
      return ended.kind === 'Experiment' ? ended : undefined;
    } catch (error) {
      // The record goes only after all that the run made.
      if (error instanceof NotFoundError) return undefined;
      throw error;
    }
  }

  async #load(): Promise<LoadedProject> {
    const project = await loadManifests(this.#session, this.#path, this.#options);
    const local = project.builds.filter(({ commit }) => !commit);
    this.#changes.add(
      local.flatMap(({ folder, image }) => (image.context === undefined ? [] : resolve(folder, image.context))),
      [
        ...project.files,
        ...local.map(({ folder, image }) =>
          image.archive ? resolve(folder, image.archive) : dockerfileOf(image, folder),
        ),
      ],
    );
    // One deployment serves the whole loop, whatever becomes of the name in the file.
    const { name, namespace } = this.#deployed?.metadata ?? {};
    if (name) Object.assign(project.manifest.metadata, { name, namespace, generateName: undefined });
    return project;
  }

  async #updateAndTest(project: LoadedProject): Promise<FinishedExperiment> {
    const { results } = this.#options;
    // A deployment that never gets ready must not keep the next save waiting.
    const superseded = new AbortController();
    const supersede = (): void => superseded.abort(new Superseded('A file has changed.'));
    if (this.#changes.signal.aborted) supersede();
    this.#changes.signal.addEventListener('abort', supersede);
    let spec = '';
    const deployed = await runProject(this.#session, project, {
      results,
      pauseAfter: 'deploy',
      updates: true,
      superseded: superseded.signal,
      beforeSubmit: (manifest: RunManifest) => {
        if ((spec = JSON.stringify(manifest.spec)) === this.#judged) throw new Unchanged();
      },
      onSubmitted: (experiment) => (this.#deployed = experiment),
    });
    if (deployed.kind !== 'Experiment') throw new InputError('petri dev is for an Experiment.');
    const { metadata, status } = deployed.record;
    const isTestable = deployed.record.spec.workflow && !status?.timeline?.ended && !this.#session.signal?.aborted;
    const session = { ...this.#session, namespace: metadata.namespace };
    const finished = isTestable ? await runWorkflow(session, `experiment/${metadata.name}`, { results }) : deployed;
    this.#judged = spec;
    return finished;
  }
}
