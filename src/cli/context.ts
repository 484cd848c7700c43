import type { Readable, Writable } from 'node:stream';
import type { Verdict } from '../api/experiment/status.ts';

export type Output = Writable & { isTTY?: boolean; columns?: number };

/** All that a command knows of its process. Results go to `stdout`, and progress and errors to `stderr`. */
export type Context = {
  stdin: Readable;
  stdout: Output;
  stderr: Output;
  env: NodeJS.ProcessEnv;
  /** Takes over Ctrl-C and SIGTERM, for a command that has cleaning up to do. */
  interruption(): AbortSignal;
  /** Lets the command go on when its terminal is closed, for one that has results to save or cleanup to confirm. */
  ignoreHangUp?(): void;
  /** Names what an earlier hub has left behind. The command then exits 5, whatever its own outcome. */
  reportLeftovers?: (leftovers: string[]) => void;
};

export const exitCodes = {
  passed: 0,
  failed: 1,
  badInput: 2,
  inconclusive: 3,
  error: 4,
  leftovers: 5,
  interrupted: 130,
} as const satisfies Record<Verdict, number> & Record<string, number>;

export function printJson({ stdout }: Context, document: unknown): void {
  stdout.write(`${JSON.stringify(document, null, 2)}\n`);
}
