// Finds secret values in the files of a Component's folder: Secrets, `secretGenerator` and a chart's values.
import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { parseDocument } from 'yaml';
import { isCredential, isCredentialName, mayBeCredential } from './credential-names.ts';
import { credentialSpans, mergeSpans, type Span } from './credential-spans.ts';
import { parametersFilling, partsOf } from './mask-manifest.ts';
import { rarityOf, valueFinder } from './redact.ts';
import { yamlSecrets } from './secret-spans.ts';

/** By their paths in a snapshot. */
export type Files = ReadonlyMap<string, { content: Buffer | string }>;

/** `scalar` marks a whole YAML scalar with its quotes, and says how the scalar was written. */
export type FileSpan = Span & { value: string; scalar?: 'plain' | 'quoted' | 'base64' };

const isYaml = (path: string): boolean => /\.(ya?ml|json)$|(^|\/)Kustomization$/.test(path);
const isSettings = (path: string): boolean => /(^|\/)\.env\b|\.(env|properties|ini|conf|cfg|toml)$/.test(path);
const secretKind = /\bkind["']?: *["']?Secret\b/;

function textsOf(files: Files): Map<string, string> {
  return new Map(
    [...files].flatMap(([path, { content }]) =>
      typeof content === 'string' || isUtf8(content) ? [[path, String(content)]] : [],
    ),
  );
}

/** The `data` and `stringData` of each Secret in a template, with the lines that set the template's variables. */
function secretSections(template: string): { data: string; document: string }[] {
  return template
    .split(/^---/m)
    .filter((document) => /^kind: *["']?Secret\b/m.test(document))
    .map((document) => ({
      document,
      data: document
        .split(/^(?=[A-Za-z]+:)/m)
        .filter((part) => /^(data|stringData):/.test(part))
        .join('\n'),
    }));
}

function actionsIn(text: string): string[] {
  return text.match(/\{\{(?:(?!\{\{).)*?\}\}/gs) ?? [];
}

/** The Helm values, such as `auth.license`, that a chart's templates write into the data of a Secret. */
function valuesInSecrets(texts: Map<string, string>): string[] {
  const templates = [...texts].filter(([path]) => /(^|\/)templates\//.test(path)).map(([, text]) => text);
  const sections = templates.flatMap(secretSections);
  const definitions = new Map(
    (sections.length > 0 ? templates : [])
      .flatMap((text) => text.split(/\{\{-?\s*define\s+/).slice(1))
      .map((body) => [/^"([^"]*)"/.exec(body)?.[1], body]),
  );
  const paths = new Set<string>();
  for (const { data, document } of sections) {
    const reached = new Set(actionsIn(data));
    const assignments = actionsIn(document).filter((each) => /\$\w+\s*:?=/.test(each));
    for (const action of reached) {
      if (/^\{\{-?\s*(else )?if\b/.test(action)) continue;
      for (const [, path = ''] of action.matchAll(/\.Values\.([\w.]+)/g)) paths.add(path);
      for (const [, keys = ''] of action.matchAll(/index \$?\.Values((?: "[^"]+")+)/g))
        paths.add(
          keys
            .slice(2, -1)
            .split('" "')
            .join('.')
            .replace(/^params\./, ''),
        );
      for (const [, name] of action.matchAll(/(?:include|template) "([^"]+)"/g))
        for (const inner of actionsIn(definitions.get(name) ?? '')) reached.add(inner);
      for (const [variable] of action.matchAll(/\$\w+/g))
        for (const each of assignments.filter((assignment) => assigns(assignment, variable))) reached.add(each);
    }
  }
  return [...paths].filter((path) => !/(^|\.)(fullN|fulln|n)ameOverride$/.test(path));
}

function assigns(action: string, variable: string): boolean {
  return action.match(/\$\w+(?=\s*(?:,|:?=))/g)?.includes(variable) ?? false;
}

/** The parameters and Helm values that the files put into a Secret, or into a field that is named like a credential. */
export function secretParametersOf(files: Files): string[] {
  const texts = textsOf(files);
  const filled = [...texts]
    .filter(([path, text]) => isYaml(path) && /\$\(params\.|\.Values/.test(text) && /secret|pass|token|key/i.test(text))
    .flatMap(([, text]) => yamlSecrets(text).templated)
    .flatMap((written) => {
      const sole = /^["']?\{\{-?\s*(?:print |ternary )?\(?(?:index \.Values\.params "([^"]+)"|\.Values\.([\w.]+))/.exec(
        written,
      );
      return sole ? (sole[1] ?? sole[2] ?? []) : parametersFilling(written);
    });
  const substituted = [...texts.values()]
    .flatMap(secretSections)
    .flatMap(({ data }) => [...data.matchAll(/index \.Values\.params "([^"]+)"/g)].map(([, name = '']) => name));
  const names = [...valuesInSecrets(texts), ...filled, ...substituted];
  return [...new Set(names)].filter((name) => name !== 'params' && !isCredentialName(name)).sort();
}

/** The files that a `secretGenerator` or a chart's Secret reads: `whole` ones, and those with a `NAME=value` a line. */
function filesInSecrets(texts: Map<string, string>, paths: string[]): Map<string, 'whole' | 'env'> {
  const found = new Map<string, 'whole' | 'env'>();
  for (const [path, text] of texts) {
    const chart = /^(.*?)templates\//.exec(path)?.[1];
    for (const { data } of chart === undefined ? [] : secretSections(text)) {
      for (const [, pattern = ''] of data.matchAll(/\.Files\.(?:Get|GetBytes|Glob) +"([^"]+)"/g)) {
        const glob = pattern
          .replace(/[.+^$()|[\]\\{}?]/g, '\\$&')
          .replace(/\*\*|\*/g, (stars) => (stars === '*' ? '[^/]*' : '.*'));
        const matches = new RegExp(`^${glob}$`);
        const read = paths.filter((each) => each.startsWith(chart ?? '') && matches.test(each.slice(chart?.length)));
        for (const each of read) found.set(each, 'whole');
      }
    }
    if (!/kustomization(\.ya?ml)?$/i.test(path) || !text.includes('secretGenerator')) continue;
    const document = parseDocument(text, { uniqueKeys: false, logLevel: 'silent' });
    const { secretGenerator } = (document.errors.length > 0 ? {} : Object(document.toJS())) as {
      secretGenerator?: unknown;
    };
    for (const { files, envs, env } of [secretGenerator].flat().map(Object) as Record<string, unknown>[]) {
      const place = (file: unknown): string => posix.join(posix.dirname(path), String(file).replace(/^[^=]*=/, ''));
      for (const file of [files ?? []].flat()) found.set(place(file), 'whole');
      for (const file of [envs ?? [], env ?? []].flat()) found.set(place(file), 'env');
    }
  }
  return found;
}

function lineSpans(text: string, line: RegExp, wanted: (name: string, value: string) => boolean): FileSpan[] {
  return [...text.matchAll(line)].flatMap(({ 0: whole, 1: name = '', 2: value = '', index }) =>
    wanted(name, value) ? [{ start: index + whole.length - value.length, end: index + whole.length, name, value }] : [],
  );
}

/** Text in quotes within a template's expression, as in `{{ "hunter2" | b64enc }}` or `default "hunter2"`. */
function literalsInActions(text: string, templated: string[]): FileSpan[] {
  const literal = /(?<=(?:\{\{-?|default|b64enc|print|quote)\s{0,5}")(?:[^"\\\n]|\\.)+(?=")/g;
  let position = 0;
  return templated.flatMap((written) => {
    const start = text.indexOf(written, position);
    position = start + written.length;
    const name = /([\w.-]+)["']?:\s*$/.exec(text.slice(Math.max(0, start - 100), start))?.[1] ?? 'secret';
    return [...written.matchAll(literal)].flatMap(({ 0: value, index }) =>
      written.includes('.Values.params') || !mayBeCredential(value)
        ? []
        : [{ start: start + index, end: start + index + value.length, name, value }],
    );
  });
}

function ownSpans(path: string, text: string, secretPaths: string[]): FileSpan[] {
  const inline = credentialSpans(text).map((span): FileSpan => ({ ...span, value: text.slice(span.start, span.end) }));
  if (isSettings(path))
    return [...lineSpans(text, /^[ \t]*(?:export )?([\w.-]+)[ \t]*=[ \t]*([^\s"'].*)/gm, isCredential), ...inline];
  // The schemas of CustomResourceDefinitions are large, and describe passwords without holding any.
  if (
    !isYaml(path) ||
    path.endsWith('.schema.json') ||
    (/^kind: CustomResourceDefinition/m.test(text) && !secretKind.test(text))
  )
    return inline;
  // A subchart's values are below its name in the parent's file.
  const prefixes = path.includes('templates/') ? [] : [...text.matchAll(/^([\w-]+):/gm)].map(([, key]) => `${key}.`);
  const isValues = prefixes.length > 0 && !/^kind:/m.test(text);
  const paths = isValues
    ? secretPaths.flatMap((each) => [each, ...(each.includes('.') ? prefixes.map((key) => key + each) : [])])
    : [];
  const { spans, templated } = yamlSecrets(text, paths);
  return [
    ...spans.map(({ base64, plain, partial, ...span }): FileSpan =>
      partial ? span : { ...span, scalar: base64 ? 'base64' : plain ? 'plain' : 'quoted' },
    ),
    ...literalsInActions(text, templated),
    ...inline,
  ];
}

export type FileSecrets = {
  /** For text files, in order. */
  spans: Map<string, FileSpan[]>;
  /** Files that are one secret value, which may be binary. */
  whole: Set<string>;
  values: string[];
};

/** `secretParameters` are the Component's own, and `known` are further values to look for. */
export function secretsInFiles(files: Files, secretParameters: string[] = [], known: string[] = []): FileSecrets {
  const texts = textsOf(files);
  const read = filesInSecrets(texts, [...files.keys()]);
  const whole = new Set(
    [...files.keys()].filter((path) => read.get(path) === 'whole' || /\.(p12|pfx|jks|keystore)$/.test(path)),
  );
  const secretPaths = [...secretParameters, ...secretParametersOf(files)];
  const own = new Map<string, FileSpan[]>();
  for (const [path, text] of texts) {
    if (whole.has(path)) continue;
    const isEnv = read.get(path) === 'env';
    own.set(path, isEnv ? lineSpans(text, /^[ \t]*([^#=\s]+)=(.+)/gm, () => true) : ownSpans(path, text, secretPaths));
  }
  const found = [
    ...[...own.values()].flat().map(({ value }) => value),
    ...[...whole].flatMap((path) => texts.get(path) ?? []),
  ];
  const values = [...new Set([...found.flatMap(partsOf), ...known])];
  const find = valueFinder(values.filter((value) => rarityOf(value.trim()) === 'distinctive' || /\d/.test(value)));
  const spans = new Map<string, FileSpan[]>();
  for (const [path, ownOnes] of own) {
    const text = texts.get(path) ?? '';
    const repeated = find(text).map((span) => ({ ...span, value: text.slice(span.start, span.end) }));
    const all = mergeSpans([...ownOnes, ...repeated]);
    if (all.length > 0) spans.set(path, all);
  }
  return { spans, whole, values };
}
