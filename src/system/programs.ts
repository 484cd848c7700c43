import { spawn } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import type { Environment } from './environment.ts';

/** Something that the machine lacks, or an install that failed. The message says what to do. */
export class InstallError extends Error {
  override name = 'InstallError';
}

export class ProgramFailed extends InstallError {
  readonly output: string;

  constructor(summary: string, output: string) {
    super(`${summary}:\n${output.trim().split('\n').slice(-15).join('\n')}`);
    this.output = output;
  }
}

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The user's PATH, plus the system folders that `sudo` and cron tend to drop from it. */
export function systemFolders(env: Environment): string[] {
  const folders = [...(env.PATH ?? '').split(delimiter), '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
  return [...new Set(folders.filter((folder) => folder.startsWith('/')))];
}

export function findProgram(name: string, folders: readonly string[]): string | undefined {
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

type RunOptions = { env: Environment; cwd?: string; signal?: AbortSignal };

/** Runs a program to its end, without a shell, and returns its standard output. */
export function runProgram(program: string, args: readonly string[], options: RunOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    let stdout = '';
    let stderr = '';
    child.stdout.setEncoding('utf8').on('data', (text: string) => (stdout += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
    child.on('error', (error) => {
      // An aborted child still closes, and its files must not be removed before it has.
      if (error.name !== 'AbortError') reject(new InstallError(`Could not run ${program}: ${error.message}`));
    });
    child.on('close', (code, signal) => {
      if (code === 0) resolve(stdout);
      else if (options.signal?.aborted) reject(options.signal.reason);
      else reject(new ProgramFailed(`${basename(program)} failed (${signal ?? `exit ${code}`})`, stdout + stderr));
    });
  });
}
