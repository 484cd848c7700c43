// Runs a program to its end, without a shell.
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import type { Environment } from './environment.ts';
import { unlessAbsent } from './files.ts';

export type ExecuteOptions = {
  /** The program's whole environment. */
  env: Environment;
  cwd?: string;
  input?: string | Buffer;
  /** What errors call the program. By default its file name. */
  label?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Gives the program a process group of its own, so that `signal` also stops the programs that it has started. */
  stopsChildren?: boolean;
  /** Gets each line of the standard output as it comes. */
  onLine?: (line: string) => void;
};

export class ProgramFailed extends Error {
  override readonly name = 'ProgramFailed';
  /** All that the program printed, on both streams. */
  readonly output: string;

  constructor(summary: string, stdout: string, stderr: string, output = stdout + stderr) {
    const tail = (stderr.trim() || stdout.trim()).split('\n').slice(-15);
    super(`${summary}:${tail.length > 1 ? '\n' : ' '}${tail.join('\n')}`);
    this.output = output;
  }
}

/** Resolves with the standard output. Even after `signal` has fired, it settles only once the program has ended. */
export async function executeForBytes([file = '', ...args]: string[], options: ExecuteOptions): Promise<Buffer> {
  const { env, cwd, input = '', label = basename(file), signal, timeoutMs, stopsChildren = false } = options;
  const { execa } = await import('execa');
  signal?.throwIfAborted();
  const child = execa(file, args, {
    env,
    cwd,
    input,
    cancelSignal: signal,
    timeout: timeoutMs,
    detached: stopsChildren,
    extendEnv: false,
    stripFinalNewline: false,
    encoding: 'buffer',
    maxBuffer: 2 ** 29,
    all: true,
    reject: false,
    // Cleanup would install signal handlers in the process of whoever uses Petri as a library.
    cleanup: false,
  });
  if (options.onLine) createInterface(child.stdout).on('line', options.onLine);
  const stopGroup = (): unknown => stopsChildren && child.pid && unlessAbsent(() => process.kill(-Number(child.pid)));
  signal?.addEventListener('abort', stopGroup);
  const result = await child;
  signal?.removeEventListener('abort', stopGroup);
  const stdout = Buffer.from(result.stdout ?? []);
  if (!result.failed) return stdout;
  signal?.throwIfAborted();
  if (result.exitCode === undefined && !result.signal)
    throw new Error(`Could not run ${label}: ${result.originalMessage}`);
  const how = result.timedOut ? 'out of time' : (result.signal ?? `exit ${result.exitCode}`);
  const [stderr, all] = [result.stderr, result.all].map((bytes) => String(Buffer.from(bytes ?? [])));
  throw new ProgramFailed(`${label} failed (${how})`, String(stdout), stderr ?? '', all);
}

export async function execute(argv: string[], options: ExecuteOptions): Promise<string> {
  return String(await executeForBytes(argv, options));
}

/** For a program that should take moments, and whose hanging must not hold up a start or a cleanup for ever. */
export function executeBriefly(argv: string[], options: ExecuteOptions): Promise<string> {
  return execute(argv, { timeoutMs: 120_000, ...options });
}
