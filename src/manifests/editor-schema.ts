import * as z from 'zod';
import { comparisonManifest } from '../api/comparison/comparison.ts';
import { component } from '../api/component.ts';
import { experimentManifest } from '../api/experiment/experiment.ts';
import { apiVersion } from '../api/names.ts';
import { scheduleManifest } from '../api/schedule.ts';
import { takesTextAsTyped } from './yaml/schema-check.ts';

export const manifestSchemas = {
  Experiment: experimentManifest,
  Component: component,
  Comparison: comparisonManifest,
  Schedule: scheduleManifest,
};

export type JsonSchema = z.core.JSONSchema.BaseSchema;

export function jsonSchemaOf(schema: z.ZodType): JsonSchema {
  const json = z.toJSONSchema(schema, { target: 'draft-7', io: 'input' });
  delete json.$schema;
  return json;
}

/** The command line takes an unquoted `3` under `params` as text, so an editor must not mark it. */
function acceptUnquoted(node: unknown, path: string[]): void {
  if (typeof node !== 'object' || node === null) return;
  const schema = node as JsonSchema;
  if (schema.type === 'string' && takesTextAsTyped(path))
    Object.assign(schema, { type: ['string', 'number', 'boolean'] });
  for (const [name, child] of Object.entries(schema.properties ?? {})) acceptUnquoted(child, [...path, name]);
  for (const child of [schema.items, schema.additionalProperties]) acceptUnquoted(child, [...path, '*']);
}

/** One schema for every kind. It has no opinion on other projects' objects, which may share a file with Petri's. */
export function editorSchema(): object {
  const kinds = Object.keys(manifestSchemas);
  const definitions = Object.fromEntries(
    Object.entries(manifestSchemas).map(([kind, schema]) => [kind, jsonSchemaOf(schema)]),
  );
  for (const definition of Object.values(definitions)) acceptUnquoted(definition, []);
  const when = (field: string, value: string, consequence: object): object => ({
    if: { type: 'object', required: [field], properties: { [field]: { const: value } } },
    // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's keyword
    then: consequence,
  });
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Petri manifest',
    ...when('apiVersion', apiVersion, {
      properties: { kind: { enum: [...kinds, 'OperatorConfig'] } },
      allOf: kinds.map((kind) => when('kind', kind, { $ref: `#/definitions/${kind}` })),
    }),
    definitions,
  };
}
