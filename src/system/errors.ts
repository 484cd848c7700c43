// Errors that any part of Petri may throw or read.

/** A mistake in a user's file. Lines and columns count from 1. */
export type FileProblem = {
  severity: 'error' | 'warning';
  file: string;
  line?: number;
  column?: number;
  message: string;
};

/** The user's files, options or environment are wrong. Nothing has been created. */
export class InputError extends Error {
  override readonly name: string = 'InputError';
  /** The mistakes that have a place in a file. `message` lists them too. */
  readonly problems: FileProblem[];

  constructor(message: string, problems: FileProblem[] = []) {
    super(message);
    this.problems = problems;
  }
}

/** Something that a run made is left behind, or was not confirmed gone. The message names it. */
export class LeftoverError extends Error {
  override readonly name: string = 'LeftoverError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
