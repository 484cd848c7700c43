// What is generated from the manifests' schemas, for scripts/generate.ts to write.
import { apiVersion } from '../src/api/names.ts';
import { editorSchema, type JsonSchema, jsonSchemaOf, manifestSchemas } from '../src/manifests/editor-schema.ts';

type Rule = { message: string };

/** Parts that have a section of their own, and are not spelt out again. */
const links: Record<string, string> = {
  template: 'The fields of an [Experiment](#experiment).',
  'bundle.components[].spec': 'The fields of a [Component](#component).',
};

export function editorSchemaJson(): string {
  return `${JSON.stringify(editorSchema(), null, 2)}\n`;
}

function child(schema: unknown): JsonSchema {
  return typeof schema === 'object' && schema !== null ? (schema as JsonSchema) : {};
}

function typeOf(schema: JsonSchema): string {
  if (schema.enum) return schema.enum.map((value) => `\`${String(value)}\``).join(', ');
  if (schema.type === 'array')
    return `list of ${child(schema.items).properties ? 'maps' : typeOf(child(schema.items))}`;
  if (schema.type === 'object') return child(schema.additionalProperties).type === 'string' ? 'map of text' : 'map';
  if (schema.type === 'string') return schema.pattern?.includes('d)?') ? 'duration' : 'text';
  return String(schema.type);
}

function limitsOf({ minimum, maximum, maxItems, default: value }: JsonSchema): string[] {
  const isBounded = minimum !== undefined && maximum !== undefined && maximum < Number.MAX_SAFE_INTEGER;
  return [
    ...(isBounded ? [`From ${minimum} to ${maximum}.`] : []),
    ...(maxItems === undefined ? [] : [`At most ${maxItems}.`]),
    ...(value === undefined ? [] : [`Default: \`${typeof value === 'string' ? value : JSON.stringify(value)}\`.`]),
  ];
}

/** Adds a row per field to `rows`, and the rules that span fields to `rules`. */
function walk(schema: JsonSchema, prefix: string, rows: string[], rules: string[]): void {
  for (const { message } of (schema['x-kubernetes-validations'] ?? []) as Rule[])
    rules.push(`- \`${prefix.slice(0, -1) || 'spec'}\`: ${message}.`);
  for (const [name, property] of Object.entries(schema.properties ?? {})) {
    const [field, path] = [child(property), prefix + name];
    const text = [
      schema.required?.includes(name) && '**Required.**',
      field.description,
      ...limitsOf(field),
      links[path],
    ];
    rows.push(`| \`${path}\` | ${typeOf(field)} | ${text.filter(Boolean).join(' ').replaceAll('|', '\\|')} |`);
    if (links[path]) continue;
    if (field.type === 'array') walk(child(field.items), `${path}[].`, rows, rules);
    else walk(field, `${path}.`, rows, rules);
  }
}

export function manifestReference(): string {
  const sections = Object.entries(manifestSchemas).map(([kind, manifest]) => {
    const rows = ['| Field of `spec` | Type | Meaning |', '| --- | --- | --- |'];
    const rules: string[] = [];
    walk(jsonSchemaOf(manifest.shape.spec), '', rows, rules);
    return [
      `## ${kind}`,
      rows.join('\n'),
      ...(rules.length ? ['The API server also enforces these rules:', rules.join('\n')] : []),
    ];
  });
  return `${[
    '# Manifest reference',
    '<!-- Generated from the schemas in src/api by `npm run generate`. -->',
    `Every kind has \`apiVersion: ${apiVersion}\`. A Component is cluster-scoped and needs \`metadata.name\`. The others are namespaced, and take \`name\` or \`generateName\`. A duration is whole days, hours, minutes and seconds, such as \`45s\`, \`1h30m\` or \`2d\`.`,
    '[Components](components.md) explains sources, parameters and how files are read.',
    ...sections.flat(),
  ].join('\n\n')}\n`;
}
