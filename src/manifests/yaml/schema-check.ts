// Checks a document against its schema. It mends each mistake that it reports and looks again, so that one
// misspelt field neither hides the mistakes below it nor shows up as three.
import type * as z from 'zod';
import { isForeignField } from '../../api/foreign-fields.ts';
import { formatPath, type Path } from '../../api/problems.ts';
import type { Diagnostic } from '../../system/diagnostics.ts';
import { fieldsAt, issueMessage, nearest, unknownFieldMessage } from './schema-messages.ts';
import { type Document, isRecord, valueAt } from './yaml.ts';

const maxRounds = 8;
const maxReported = 200;
const maxMended = 10_000;

/** `value` is there if the document was valid, or could be mended enough to follow its references. */
export type Checked<T> = { value?: T; diagnostics: Diagnostic[]; mended: Path[] };

type Check = Checked<never> & { document: Document; schema: z.ZodType; reported: Set<string> };

export function startsWith(path: Path, prefix: Path): boolean {
  return prefix.every((step, index) => step === path[index]);
}

/** Where an unquoted `1.10` or `no` means that text. */
export function takesTextAsTyped(path: Path): boolean {
  const [field, parent] = [String(path.at(-1)), String(path.at(-2))];
  return /^(params|workflowParams|values)$/.test(parent) || /^(default|value|count|targetRevision)$/.test(field);
}

export function checkSchema<T>(document: Document, schema: z.ZodType<T>): Checked<T> {
  const check: Check = { document, schema, diagnostics: [], mended: [], reported: new Set() };
  const { diagnostics, mended } = check;
  for (let round = 1; ; round++) {
    // Compiling a parser costs more than it saves on the few documents of a usual command.
    const result = schema.safeParse(document.value, { jitless: true });
    if (result.success) return { value: result.data, diagnostics, mended };
    const { issues } = result.error;
    // Harmless differences go first, then unknown fields: mending either may settle the other issues.
    const unknown = issues.filter((issue) => issue.code === 'unrecognized_keys');
    const isLast = round >= maxRounds || issues.length > maxMended;
    if (!isLast && issues.filter((issue) => normalise(issue, document)).length) continue;
    for (const { path, keys } of unknown) for (const key of keys) mendField(check, path as Path, key);
    if (!isLast && unknown.length) continue;
    const changed = issues.filter((issue) => issue.code !== 'unrecognized_keys' && report(check, issue)).length;
    if (changed && !isLast && diagnostics.length < maxReported) continue;
    const hasShape = issues.every(({ code }) => ['invalid_format', 'too_big', 'custom'].includes(code));
    return { ...(hasShape && { value: document.value as T }), diagnostics, mended };
  }
}

function normalise(issue: z.core.$ZodIssue, document: Document): boolean {
  const path = issue.path as Path;
  const [parent, key = ''] = [Object(valueAt(document.value, path.slice(0, -1))) as object, path.at(-1)];
  const typed = document.textAt(path);
  const value = valueAt(document.value, path);
  if (issue.code === 'invalid_type' && issue.expected === 'string' && takesTextAsTyped(path))
    if (typed !== undefined && value !== undefined) return Reflect.set(parent, key, typed);
  // The API server, too, takes `field:` with nothing after it for no field.
  return value === null && isRecord(parent) && Reflect.deleteProperty(parent, key);
}

function mendField({ document, schema, diagnostics, mended }: Check, parent: Path, key: string): void {
  const path = [...parent, key];
  const map = Object(valueAt(document.value, parent)) as object;
  const place = document.locate(path, 'key');
  if (isForeignField(path)) {
    diagnostics.push({ ...place, message: `Petri does not act on ${formatPath(path)}`, warning: true });
  } else if (diagnostics.length < maxReported) {
    diagnostics.push({ ...place, message: unknownFieldMessage(schema, parent, key) });
    const meant = nearest(key, fieldsAt(schema, parent));
    if (meant && !(meant in map)) document.rename(path, meant);
    else mended.push(path);
  }
  Reflect.deleteProperty(map, key);
}

/** True if it also changed the document. */
function report({ document, diagnostics, mended, reported }: Check, issue: z.core.$ZodIssue): boolean {
  if (diagnostics.length >= maxReported) return false;
  const path = issue.path as Path;
  const value = valueAt(document.value, path);
  const key = issue.code === 'custom' ? `${formatPath(path)} ${issue.message}` : formatPath(path);
  if (reported.has(key)) return false;
  reported.add(key);
  const followsFromMending =
    issue.code === 'custom' &&
    mended.some((each) => startsWith(each.slice(0, -1), path) && each.length === path.length + 1);
  if (!followsFromMending)
    diagnostics.push({ ...document.locate(path), message: issueMessage(issue, value, document.textAt(path)) });

  const parent = valueAt(document.value, path.slice(0, -1));
  if (value === undefined || !isRecord(parent) || !['invalid_value', 'invalid_type'].includes(issue.code)) return false;
  const field = String(path.at(-1));
  mended.push(path);
  if (issue.code === 'invalid_value') {
    const choices = issue.values.map(String);
    parent[field] = (typeof value === 'string' && nearest(value, choices)) || choices[0];
    return true;
  }
  return Reflect.deleteProperty(parent, field);
}
