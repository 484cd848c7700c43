// What the parts of a conversion share: the files to write, and what was dropped or changed on the way.
import type * as z from 'zod';
import type { Path } from '../../api/problems.ts';
import { type Diagnostic, ManifestError } from '../../system/diagnostics.ts';
import { isFolder, isManifestName, listFolder, maxSourceFileBytes, readText } from '../files.ts';
import type { SnapshotFile } from '../local/snapshot-files.ts';
import { objectsIn } from '../objects.ts';
import { issueMessage } from '../yaml/schema-messages.ts';
import { type Document, readYaml, valueAt } from '../yaml/yaml.ts';

export type Migration = { files: Map<string, SnapshotFile>; notes: Diagnostic[] };

export function note({ notes }: Migration, document: Document, path: Path, message: string): void {
  notes.push({ ...document.locate(path, 'key'), message, warning: true });
}

/** Something that the folder uses and that cannot be converted. The files are still written, but they do not run. */
export function fault({ notes }: Migration, document: Document, path: Path, message: string): void {
  notes.push({ ...document.locate(path, 'key'), message });
}

export function documentsIn(...folders: string[]): Map<string, Document[]> {
  const files = folders.filter(isFolder).flatMap((folder) => listFolder(folder).files.filter(isManifestName));
  return new Map(files.map((file) => [file, readDocuments(file)]));
}

export function readDocuments(file: string): Document[] {
  return readYaml(file, readText(file, maxSourceFileBytes)).documents.flatMap(objectsIn);
}

export function kindOf({ value }: Document): string {
  const kind = valueAt(value, ['kind']);
  return typeof kind === 'string' ? kind : '';
}

export function nameOf({ value }: Document): string {
  const name = valueAt(value, ['metadata', 'name']);
  return typeof name === 'string' ? name : '';
}

export function parsed<T>(document: Document, schema: z.ZodType<T>): T {
  const result = schema.safeParse(document.value);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const path = (issue?.path ?? []) as Path;
  const message = issue ? issueMessage(issue, valueAt(document.value, path), document.textAt(path)) : '';
  throw new ManifestError(document.locate(path), message);
}

export function dnsName(text: string, limit: number): string {
  const words = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['unnamed'];
  return words.join('-').slice(0, limit).replace(/-$/, '');
}
