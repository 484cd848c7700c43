// Argo CD has no parameters for plain manifests. So a folder that uses `$(params.NAME)` is snapshotted as a chart:
// the same files, in which each value that holds a placeholder is an expression that Helm quotes. One snapshot then
// serves every use and every variant, and no value can change the YAML around it.
import type { Scalar } from 'yaml';
import type { Parameter } from '../../api/component.ts';
import type { Path } from '../../api/problems.ts';
import { fieldKind, type Piece, piecesOf, placeholderStart, typePatterns } from '../../delivery/placeholders.ts';
import type { Diagnostic } from '../../system/diagnostics.ts';
import { type Document, readYaml } from '../yaml/yaml.ts';

export type Template = {
  /** For Helm. */
  text: string;
  /** False if Helm would give back the file as it is. */
  substitutes: boolean;
  names: string[];
  documents: Document[];
  duplicates: Diagnostic[];
};

export const chartFile = 'apiVersion: v2\nname: manifests\nversion: 0.0.0\n';

/** Helm deletes this text from its output, so it has to be written with an escape. */
const noValue = '<no value>';

/** A JSON string is a Go string too. */
const quoted = (text: string): string => JSON.stringify(text);

function literally(text: string): string {
  return text.replace(/\{\{+/g, (braces) => `{{${quoted(braces)}}}`);
}

type Edit = { start: number; end: number; expression: string };

/**
 * Helm trims each document, cuts at any line that starts with `---`, and reads JSON as YAML. A value that this would
 * change is written as an expression too.
 */
function isChangedByHelm({ source, type }: Scalar.Parsed, written: string): boolean {
  if (source.includes(noValue) || written.includes('\n---')) return true;
  if (type === 'QUOTE_DOUBLE') return /\\(\/|u[dD][89abAB])/.test(written);
  return Boolean(type?.startsWith('BLOCK')) && /\s/.test(source.replace(/\n$/, '').slice(-1));
}

/** A comment keeps a document's first line indented, and JSON objects that follow each other need `---` between them. */
function documentEdits(text: string, { start = 0 }: Document, index: number): Edit[] {
  let last = start - 1;
  while (/\s/.test(text[last] ?? '')) last--;
  if (index && text[start] === '{' && text[last] === '}') return [{ start, end: start, expression: '\n---\n' }];
  const line = last + 1 + text.slice(last + 1, start).lastIndexOf('\n') + 1;
  return line < start && (line === 0 || text[line - 1] === '\n') ? [{ start: line, end: line, expression: '#\n' }] : [];
}

export function templateOf(file: string, text: string, parameters: Parameter[]): Template {
  const edits: Edit[] = [];
  const names = new Set<string>();
  let substitutes = false;
  const read = readYaml(file, text, (scalar, path, isKey) => {
    const value = scalar.source;
    const [start, end] = scalar.range;
    if (!value.includes(placeholderStart) && !isChangedByHelm(scalar, text.slice(start, end))) return;
    substitutes ||= value.includes(placeholderStart);
    const pieces = piecesOf(value);
    for (const piece of pieces) if ('name' in piece) names.add(piece.name);
    // A block scalar's range takes in the line break that ends it.
    const tail = scalar.type?.startsWith('BLOCK') ? '\n' : '';
    edits.push({ start, end, expression: expressionOf(scalar, pieces, isKey ? ['name'] : path, parameters) + tail });
  });
  const ofDocuments = read.documents.flatMap((document, index) => documentEdits(text, document, index));
  let [result, position] = ['', 0];
  for (const { start, end, expression } of [...ofDocuments, ...edits].sort((a, b) => a.start - b.start)) {
    result += literally(text.slice(position, start)).replace(/\{$/, '{ ') + expression;
    position = end;
  }
  return { ...read, text: result + literally(text.slice(position)), substitutes, names: [...names] };
}

/** The same rules as `fillField`, for Helm to apply. */
function expressionOf(scalar: Scalar.Parsed, pieces: Piece[], path: Path, parameters: Parameter[]): string {
  const kind = fieldKind(path);
  const valueOf = (name: string): string => `(index .Values.params ${quoted(name)})`;
  const [first] = pieces;
  if (first && 'name' in first && pieces.length === 1 && kind === 'any' && scalar.type === 'PLAIN' && !scalar.tag) {
    const value = valueOf(first.name);
    const type = parameters.find(({ name }) => name === first.name)?.type;
    const bare =
      type === 'number' ? typePatterns.number.source : `${typePatterns.int.source}|${typePatterns.bool.source}`;
    if (type !== 'string') return `{{ ternary ${value} (quote ${value}) (regexMatch ${quoted(bare)} ${value}) }}`;
  }
  const operands = pieces.map((piece) => {
    if ('literal' in piece) return quoted(piece.literal);
    const value = valueOf(piece.name);
    return kind === 'expanded'
      ? `(ternary (replace "$" "$$" ${value}) ${value} (regexMatch "[$][$(]" ${value}))`
      : value;
  });
  return `{{ print ${operands.join(' ')} | quote | replace "${noValue}" "\\\\x3cno value>" }}`;
}
