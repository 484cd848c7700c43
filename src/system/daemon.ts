// Long-running programs, which log to a file.
import { type ChildProcess, spawn, type StdioOptions } from 'node:child_process';
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import type { Environment } from './environment.ts';

/** A long-running program, by its path or its name in the toolbox. `label` names its log, where one binary has several roles. */
export type ProgramSpec = { program: string; label?: string; args: string[]; env?: Environment };

export type Running = {
  child: ChildProcess;
  /** Resolves, never rejects, with how the program ended and the end of its log. */
  ended: Promise<string>;
};

export type Launch = {
  label: string;
  argv: string[];
  env: Environment;
  logFile: string;
  cwd?: string;
  /** Keeps standard input and output as pipes, and logs only standard error. */
  piped?: boolean;
};

export function launch({ label, argv: [file = '', ...args], env, logFile, cwd, piped }: Launch): Running {
  const log = openSync(logFile, 'a', 0o600);
  const stdio: StdioOptions = piped ? ['pipe', 'pipe', log] : ['ignore', log, log];
  const child = spawn(file, args, { cwd, env, stdio });
  closeSync(log);
  const ended = new Promise<string>((resolve) => {
    child.once('error', (error) => resolve(`${label} could not start: ${error.message}`));
    child.once('exit', (code, signal) => {
      const how = signal ? `was killed by ${signal}` : `exited with code ${code}`;
      const tail = logTail(logFile);
      resolve(tail ? `${label} ${how}. Its log ends:\n${tail}` : `${label} ${how}, and logged nothing`);
    });
  });
  return { child, ended };
}

export function logTail(file: string, lines = 12): string {
  let descriptor: number;
  try {
    descriptor = openSync(file, 'r');
  } catch {
    return '';
  }
  const buffer = Buffer.alloc(16_384);
  const length = readSync(
    descriptor,
    buffer,
    0,
    buffer.length,
    Math.max(0, fstatSync(descriptor).size - buffer.length),
  );
  closeSync(descriptor);
  const last = buffer.toString('utf8', 0, length).trimEnd().split('\n').slice(-lines);
  return last.map((line) => line.slice(0, 300)).join('\n');
}
