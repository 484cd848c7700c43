import { variantSpecs } from '../api/comparison/variants.ts';
import type { Comparison } from '../api/comparison/comparison.ts';
import { mergeBundles } from '../api/experiment/bundle.ts';
import { escapeMasks, manifestRedactor, mapFields, maskManifest } from '../api/masking/mask-manifest.ts';
import { redacted, redactMessages } from '../api/masking/redact.ts';
import type { Result } from './format.ts';

/** What the masks in `masked` cover in `original`. Where the two cannot be lined up, all of `original`. */
function maskedParts(original: string, masked: string): string[] {
  const [head = '', ...pieces] = masked.split(redacted);
  const parts: string[] = [];
  let position = head.length;
  for (const [index, piece] of pieces.entries()) {
    const end = index === pieces.length - 1 ? original.length - piece.length : original.indexOf(piece, position + 1);
    if (end < position) return [original];
    parts.push(original.slice(position, end));
    position = end + piece.length;
  }
  return parts;
}

/** Only the operator has read the Secrets in the trials' clusters. What the operator masked there shows their values. */
function valuesMaskedIn(trials: Pick<Result, 'uid' | 'manifest'>[], { spec, status }: Comparison): string[] {
  const variants = variantSpecs(spec);
  const values = new Set<string>();
  for (const { uid, manifest } of trials) {
    const name = status?.trials?.find((trial) => trial.uid === uid)?.variant;
    const variant = variants.find((each) => each.name === name)?.spec;
    const original = escapeMasks({ spec: { ...variant, bundle: mergeBundles(variant?.bundle, status?.frozen) } });
    mapFields(manifest, ({ text, path }) => {
      const before =
        text.includes(redacted) &&
        path.reduce<unknown>((value, key) => (Object(value) as Record<string, unknown>)[key], original);
      if (typeof before === 'string') for (const part of maskedParts(before, text)) values.add(part);
      return undefined;
    });
  }
  return [...values];
}

/** The content of comparison.json without credentials. `trials` are the results of the trials that have been saved. */
export function maskComparison<R extends { manifest: object }>(
  result: R,
  comparison: Comparison,
  trials: Pick<Result, 'uid' | 'manifest'>[] = [],
): R {
  const known = valuesMaskedIn(trials, comparison);
  const { manifest, ...rest } = result;
  return {
    ...redactMessages(rest, manifestRedactor(comparison, known)),
    manifest: maskManifest(escapeMasks(manifest), known),
  } as R;
}
