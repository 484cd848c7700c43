// Errors that any part of Petri may throw or read.

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Printed as it is, with exit code 2. Any other error exits 4. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

/** A command lost sight of a run that had yet to clean up. Exit code 5. */
export class LeftoverError extends Error {
  override readonly name = 'LeftoverError';
}
