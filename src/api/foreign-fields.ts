// Fields of other operators of this API. Petri does not act on them: a file loads with a warning, and without them.
import type * as z from 'zod';
import type { Path } from './problems.ts';

const foreignFields = [
  /^spec\.(comparison\.)?(template\.)?(publish|analyzerConfig|series|codeSnippets|qualityGate)$/,
  /^spec\.(comparison\.)?(template\.)?hypothesis\.(questions|focus)$/,
  /\btargets\.\d+\.observability\.(transport|tenant)$/,
  /\bspec\.observability\.(metricsPort|metricsPath|serviceMonitor)$/,
];

export function isForeignField(path: Path): boolean {
  return foreignFields.some((pattern) => pattern.test(path.join('.')));
}

/** Parses a manifest that a result folder holds, which may have such fields. */
export function parseStored<T>(schema: z.ZodType<T>, manifest: unknown): z.ZodSafeParseResult<T> {
  return schema.safeParse(withoutForeignFields(manifest, []));
}

function withoutForeignFields(value: unknown, path: Path): unknown {
  if (Array.isArray(value)) return value.map((item, index) => withoutForeignFields(item, [...path, index]));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([key]) => !isForeignField([...path, key]))
      .map(([key, item]) => [key, withoutForeignFields(item, [...path, key])]),
  );
}
