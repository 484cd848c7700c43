// Building blocks of the schemas. The API server takes no unions and no unbounded lists under CEL rules.
import * as z from 'zod';
import { durationPattern } from './duration.ts';

export function dnsLabel(limit = 63): z.ZodString {
  return z
    .string()
    .max(limit)
    .regex(
      /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/,
      'must be lower-case letters, digits and hyphens, with no hyphen at either end',
    );
}

export const objectName = z
  .string()
  .max(253)
  .regex(
    /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/,
    'must be lower-case letters, digits, hyphens and dots',
  );

export const duration = z
  .string()
  .min(2)
  .max(24)
  .regex(durationPattern, 'must be a duration such as 45s, 90m, 1h30m or 2d');

export const metricName = z
  .string()
  .max(128)
  .regex(/^[A-Za-z_][-A-Za-z0-9_.]*$/, 'must be letters, digits, "_", "-" and "."');

export const params = z.record(z.string(), z.string().max(65_536));

export const stringMap = z.record(z.string(), z.string());

/** Content that another system defines, kept as it is. */
export const opaque = z.record(z.string(), z.unknown()).meta({ 'x-kubernetes-preserve-unknown-fields': true });

export type Rule<T> = {
  /** What the API server runs. */
  cel: string;
  /** The same rule for the command line. Leave it out where the rule compares with `oldSelf`. */
  holds?: (value: T) => boolean;
  message: string;
};

/** zod drops refinements from JSON Schema silently, so each rule is declared with both of its forms. */
export function withRules<S extends z.ZodType>(schema: S, ...rules: Rule<z.output<S>>[]): S {
  const refined = rules.reduce(
    (result, { holds, message }) => (holds ? result.refine(holds, message) : result),
    schema,
  );
  return refined.meta({
    ...schema.meta(),
    'x-kubernetes-validations': rules.map(({ cel, message }) => ({ rule: cel, message })),
  });
}

/** A list whose items have distinct values of `key`. */
export function keyedList<S extends z.ZodType<Record<Key, string>>, Key extends string>(
  item: S,
  key: Key,
  limit: number,
): z.ZodArray<S> {
  return z
    .array(item)
    .max(limit)
    .superRefine((items, context) => {
      const seen = new Set<string>();
      for (const [index, { [key]: value }] of items.entries()) {
        if (seen.has(value))
          context.addIssue({ code: 'custom', path: [index, key], message: `"${value}" is used twice` });
        seen.add(value);
      }
    })
    .meta({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });
}

export const metadata = z.strictObject({
  name: objectName.optional(),
  generateName: z
    .string()
    .max(200)
    .regex(/^[a-z0-9][-a-z0-9.]*$/, 'must be lower-case letters, digits, hyphens and dots')
    .optional(),
  namespace: dnsLabel().optional(),
  labels: stringMap.optional(),
  annotations: stringMap.optional(),
});

/** The metadata of a namespaced object that the API server has stored. */
export type StoredMetadata = {
  name: string;
  namespace: string;
  uid: string;
  resourceVersion: string;
  generation: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
};
