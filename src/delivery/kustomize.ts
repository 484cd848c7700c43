import type { Source } from '../api/component.ts';
import { escapeDollars } from './helm.ts';
import { sortedJson } from './ordering.ts';
import { fillField, fillText, mapStrings, typePatterns, type Values } from './placeholders.ts';

type Kustomize = NonNullable<Source['kustomize']>;
type Patch = NonNullable<Kustomize['patches']>[number];

export type ArgoKustomize = Omit<Kustomize, 'replicas' | 'patches'> & {
  replicas?: { name: string; count: number | string }[];
  patches?: Pick<Patch, 'target' | 'patch'>[];
};

/** Argo CD leaves empty fields out of what it echoes. */
export function withoutEmpty<T extends object>(fields: T): Partial<T> {
  const isEmpty = (value: unknown): boolean => !value || (typeof value === 'object' && !Object.keys(value).length);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as Partial<T>;
}

/** JSON is YAML too, and needs no thought about quoting. */
function patchText({ target, merge, ops, patch }: Patch, values: Values): string | undefined {
  if (merge) {
    // Kustomize wants a kind and a name in every merge patch, and ignores them where there is a target.
    const metadata = { name: 'any', ...(merge.metadata as object | undefined) };
    const whole = target ? { apiVersion: 'v1', kind: target.kind ?? 'Any', ...merge, metadata } : merge;
    return sortedJson(mapStrings(whole, (text, path) => fillField(text, path, values)));
  }
  if (!ops) return patch;
  const filled = ops.map((op) =>
    mapStrings(op, (text, [field, ...below]) =>
      field === 'value' ? fillField(text, [...String(op.path).split('/'), ...below], values) : fillText(text, values),
    ),
  );
  return sortedJson(filled);
}

export function kustomizeOf({ patches = [], ...settings }: Kustomize, values: Values): ArgoKustomize {
  const fill = <T>(data: T): T => mapStrings(data, (text) => fillText(text, values)) as T;
  const { replicas = [], images = [], ...rest } = fill(settings);
  return withoutEmpty({
    ...rest,
    images: images.map(escapeDollars),
    replicas: replicas.map(({ name, count }) => ({
      name,
      count: typePatterns.int.test(count) ? Number(count) : count,
    })),
    patches: patches.map((patch) =>
      withoutEmpty({ target: withoutEmpty(fill(patch.target ?? {})), patch: patchText(patch, values) }),
    ),
  });
}
