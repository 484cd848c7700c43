// The `kind` program, and the container engine that it drives.
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Environment } from '../../system/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { execute, ProgramFailed } from '../../system/process.ts';
import { findProgram, pathFolders } from '../../system/programs.ts';

export const kindRelease = { program: 'kind', module: 'sigs.k8s.io/kind', version: 'v0.33.0' } as const;

export type Engine = 'docker' | 'podman';

/** Node host names add `-control-plane` to it, and must fit in 63 characters. */
export const kindNameLimit = 49;

/** Looks only at PATH, and runs nothing. */
export function findEngine(env: Environment, wanted?: Engine): Engine | undefined {
  const engines: Engine[] = wanted ? [wanted] : ['docker', 'podman'];
  return engines.find((engine) => findProgram(engine, pathFolders(env)));
}

/** Why the engine cannot be used, in its own words. Undefined if it answers. */
export function engineProblem(engine: Engine, env: Environment): Promise<string | undefined> {
  return execute([engine, 'info'], { env, timeoutMs: 20_000 }).then(
    () => undefined,
    (error: unknown) => messageOf(error).replace(/\s+/g, ' '),
  );
}

export type KindNode = { role: 'control-plane' | 'worker'; image?: string; [field: string]: unknown };

export function kindConfiguration(nodes: KindNode[]): string {
  return stringify({ apiVersion: 'kind.x-k8s.io/v1alpha4', kind: 'Cluster', nodes }, { compat: 'yaml-1.1' });
}

/** One cluster's `kind`. Every call that would touch a kubeconfig is given the cluster's own. */
export class KindCommand {
  readonly #program: string;
  readonly #env: Environment;
  readonly #name: string;
  readonly kubeconfig: string;

  constructor(options: { program: string; engine: Engine; env: Environment; name: string; folder: string }) {
    this.kubeconfig = join(options.folder, 'kubeconfig');
    this.#program = options.program;
    this.#name = options.name;
    this.#env = { ...options.env, KIND_EXPERIMENTAL_PROVIDER: options.engine, KUBECONFIG: this.kubeconfig };
  }

  /** Asks the engine. */
  async exists(): Promise<boolean> {
    return (await this.#run(['get', 'clusters'])).split(/\r?\n/).includes(this.#name);
  }

  /** Without `--wait`, which only warns when its time is up. The caller waits for the nodes. */
  async create(configFile: string, signal?: AbortSignal): Promise<void> {
    const flags = ['--name', this.#name, '--config', configFile, '--kubeconfig', this.kubeconfig];
    await this.#run(['create', 'cluster', ...flags], signal);
  }

  async load(archive: string, signal?: AbortSignal): Promise<void> {
    await this.#run(['load', 'image-archive', '--name', this.#name, archive], signal);
  }

  /** Resolves only once the engine has no node of it left. */
  async delete(): Promise<void> {
    await this.#run(['delete', 'cluster', '--name', this.#name, '--kubeconfig', this.kubeconfig]);
    if (await this.exists()) throw new Error(`the Kind cluster ${this.#name} still has nodes`);
  }

  /** Settles only once the program has ended, so that a deletion never races a creation that was called off. */
  #run(args: string[], signal?: AbortSignal): Promise<string> {
    // Stopping `kind` must also stop a `docker run` that it has begun.
    return execute([this.#program, ...args], { env: this.#env, signal, stopsChildren: true }).catch(
      (error: unknown) => {
        if (!(error instanceof ProgramFailed)) throw error;
        throw new Error(`kind ${args.slice(0, 2).join(' ')}: ${causeIn(error.output) || error.message}`);
      },
    );
  }
}

/** Kind quotes the whole command that failed, and only then says why. */
function causeIn(log: string): string {
  const words = log
    .slice(Math.max(0, log.indexOf('ERROR:')))
    .replace(/command "(\S+ \S+) .*" failed/g, '"$1" failed')
    .replace(/\s+/g, ' ')
    .trim();
  return words.length > 800 ? `${words.slice(0, 300)} ... ${words.slice(-500)}` : words;
}
