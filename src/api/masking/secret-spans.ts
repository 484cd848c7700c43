// Finds secret values in YAML, which may be a Helm template: the data of Secrets, and fields named like credentials.
import { isMap, isPair, isScalar, isSeq, type Pair, parseAllDocuments, type Scalar, visit } from 'yaml';
import { isCredential, isCredentialName, isReference } from './credential-names.ts';
import type { Span } from './credential-spans.ts';

/** A whole scalar with its quotes, unless `partial`, as the value in a generator's `NAME=value` is. */
export type ScalarSpan = Span & { value: string; base64: boolean; plain: boolean; partial?: true };

export type YamlSecrets = {
  spans: ScalarSpan[];
  /** The text of each `data` and `stringData` of a Secret, and of each credential field, that holds a placeholder. */
  templated: string[];
};

const action = /\{\{(?:(?!\{\{).)*?\}\}/gs;

/** Template actions become filler of the same length, so that the text parses and positions stay true. */
function withoutActions(text: string): string {
  return text
    .replace(action, (found) => found.replace(/[^\n]/g, '\0'))
    .replace(/^[ \t\0]+$/gm, (line) => ' '.repeat(line.length))
    .replaceAll('\0', 'x');
}

const keyOf = ({ key }: Pair): string => (isScalar(key) ? String(key.value) : '');

function fieldOf(node: unknown, name: string): string | undefined {
  const value: unknown = isMap(node) ? node.get(name) : undefined;
  return typeof value === 'string' ? value : undefined;
}

type Place = { name: string; path: string; section?: string };

/** `section` is `data` or `stringData` for the value of a Secret. */
function placeOf(ancestors: readonly unknown[]): Place {
  const pairs = ancestors.filter(isPair);
  const keys = pairs.map(keyOf);
  const [key = '', parentKey = ''] = keys.toReversed();
  const path = keys.join('.');
  const holder = ancestors.at(-2);
  if (/^(data|stringData)$/.test(parentKey) && fieldOf(ancestors.at(-4), 'kind') === 'Secret')
    return { name: key, path, section: parentKey };
  const patched = key === 'value' && /^\/(stringData)\/(.+)/.exec(fieldOf(holder, 'path') ?? '');
  if (patched) return { name: patched[2] ?? key, path, section: patched[1] };
  const named = key === 'value' || key === 'default' ? (fieldOf(holder, 'name') ?? parentKey) : key;
  return { name: named, path };
}

/** `secretPaths` are Helm values, such as `auth.license`, that are secret whatever their names. */
export function yamlSecrets(text: string, secretPaths: string[] = []): YamlSecrets {
  const found: YamlSecrets = { spans: [], templated: [] };
  const parsed = text.includes('{{') ? withoutActions(text) : text;

  function scalar({ range, source = '', type, value: typed }: Scalar, ancestors: readonly unknown[]): void {
    if (!range || typed === null || !source.trim()) return;
    const { name, path, section } = placeOf(ancestors);
    const written = text.slice(range[0], range[1]).trimEnd();
    const span = {
      start: range[0],
      end: range[0] + written.length,
      name,
      value: source,
      base64: false,
      plain: type === 'PLAIN',
    };
    const isLiteral = !written.includes('{{') && !written.includes('$(params.');
    const parent = ancestors.at(-1);
    const generated = /(^|\.)secretGenerator\.literals$/.test(path);
    if (!isLiteral) {
      if (section ?? isCredentialName(name)) found.templated.push(written);
    } else if (generated) {
      const [, key = '', value = ''] = /^([^=]*)=(.*)$/s.exec(source) ?? [];
      const start = span.start + written.indexOf('=') + 1;
      const end = span.end - (/^["']/.test(written) ? 1 : 0);
      if (value)
        found.spans.push({
          start,
          end,
          name: key,
          value: value.replace(/^(["'])(.*)\1$/s, '$2'),
          base64: false,
          plain: true,
          partial: true,
        });
    } else if (section) {
      const base64 = section === 'data';
      found.spans.push({ ...span, base64, value: base64 ? Buffer.from(source, 'base64').toString() : source });
    } else if (secretPaths.some((each) => path === each || path.startsWith(`${each}.`))) {
      if (typeof typed !== 'boolean' && !isReference(source)) found.spans.push({ ...span, name: path });
    } else if (!isSeq(parent) && isCredential(name, source)) {
      found.spans.push(span);
    }
  }

  for (const document of parseAllDocuments(parsed, { uniqueKeys: false, prettyErrors: false, logLevel: 'silent' }))
    visit(document, { Scalar: (role, node, ancestors) => (role === 'key' ? undefined : scalar(node, ancestors)) });
  return found;
}
