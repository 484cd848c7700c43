import { credentialValues, maskManifest } from '../api/masking/mask-manifest.ts';
import { isCredential } from '../api/masking/credential-names.ts';
import { rarityOf, type Redact, redactAll, redacted, redactMessages, redactor } from '../api/masking/redact.ts';
import type { Result } from './format.ts';

/** A result without the given secret values. Its names, paths, phases and figures stay, whatever a Secret holds. */
export function maskResult(result: Result, values: string[]): Result {
  const redact = redactor(values);
  const { manifest, outputs, series, steps, targets, logs, ...rest } = result;
  const inLabels = nameRedactor(values);
  const known = new Set(values);
  const output = (name: string, text: string): string =>
    name in result.metrics && !known.has(text) ? text : isCredential(name, text) ? redacted : redact(text);
  return {
    ...redactMessages(rest, redact),
    outputs: Object.fromEntries(Object.entries(outputs).map(([name, text]) => [name, output(name, text)])),
    series: series.map((each) => ({ ...each, labels: redactAll(each.labels, inLabels) })),
    // The name of a step in a loop holds the loop's item.
    steps: redactMessages(steps, redact).map((step) => ({ ...step, name: maskItem(step.name, redact) })),
    logs: logs.map((log) => ({ ...log, name: log.kind === 'step' ? maskItem(log.name, redact) : log.name })),
    targets: redactAll(targets, nameRedactor(credentialValues(manifest))),
    manifest: maskManifest(manifest, values),
  };
}

/** A source's path and a series' labels are names first, so only a value that no name would be is hidden there. */
function nameRedactor(values: string[]): Redact {
  return redactor(values.filter((value) => rarityOf(value) === 'distinctive'));
}

/** Redacts what stands in brackets, as the item in `load(0:item)` does. */
export function maskItem(stepName: string, redact: Redact): string {
  return stepName.replace(/\(.*/s, redact);
}
