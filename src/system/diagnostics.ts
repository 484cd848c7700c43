import { isAbsolute, relative } from 'node:path';
import { type FileProblem, InputError } from './errors.ts';

/** Lines and columns count from 1. */
export type Place = { file: string; line?: number; column?: number };

/** A Problem, placed in the user's files. */
export type Diagnostic = Place & { message: string; warning?: boolean };

/** Stops the reading of one file or folder. */
export class ManifestError extends Error {
  override readonly name = 'ManifestError';
  readonly diagnostic: Diagnostic;

  constructor(place: Place, message: string) {
    super(formatDiagnostic({ ...place, message }));
    this.diagnostic = { ...place, message };
  }
}

/** The diagnostic of a ManifestError. Any other error is a defect, and is thrown on. */
export function diagnosticOf(error: unknown): Diagnostic {
  if (error instanceof ManifestError) return error.diagnostic;
  throw error;
}

/** Relative where the file is below the working folder, so that terminals and editors link it. */
export function shownPath(file: string): string {
  if (!isAbsolute(file)) return file;
  const short = relative('.', file);
  return short.startsWith('..') ? file : short || '.';
}

export function formatPlace({ file, line, column }: Place): string {
  return [shownPath(file), line, column].filter((part) => part !== undefined).join(':');
}

export function formatDiagnostic(diagnostic: Diagnostic): string {
  return `${formatPlace(diagnostic)}: ${diagnostic.warning ? 'warning: ' : ''}${diagnostic.message}`;
}

export function hasErrors(diagnostics: Diagnostic[]): boolean {
  return diagnostics.some(({ warning }) => !warning);
}

/** In reading order, each once: a Component that many Experiments use is checked with each of them. */
export function inOrder(diagnostics: Diagnostic[]): Diagnostic[] {
  const unique = new Map(diagnostics.map((each) => [formatDiagnostic(each), each]));
  const byFile = (a: Place, b: Place): number => Number(a.file > b.file) - Number(a.file < b.file);
  return [...unique.values()].sort(
    (a, b) => byFile(a, b) || (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0),
  );
}

export function problemOf({ file, line, column, message, warning }: Diagnostic): FileProblem {
  return { severity: warning ? 'warning' : 'error', file: shownPath(file), line, column, message };
}

/** Names every error among the diagnostics. */
export function inputErrorOf(diagnostics: Diagnostic[]): InputError {
  const errors = diagnostics.filter(({ warning }) => !warning);
  return new InputError(errors.map(formatDiagnostic).join('\n'), errors.map(problemOf));
}
