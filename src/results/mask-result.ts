import { maskManifest } from '../api/mask-manifest.ts';
import { isCredential } from '../api/credential-names.ts';
import { rarityOf, redactAll, redacted, redactMessages, redactor } from '../api/redact.ts';
import type { Result } from './format.ts';

/** A result without the given secret values. Its names, paths, phases and figures stay, whatever a Secret holds. */
export function maskResult(result: Result, values: string[]): Result {
  const redact = redactor(values);
  // A source's URL and a series' labels are names first, so only a value that no name would be is hidden there.
  const inNames = redactor(values.filter((value) => rarityOf(value) === 'distinctive'));
  const { manifest, outputs, series, steps, targets, logs, ...rest } = result;
  const known = new Set(values);
  const output = (name: string, text: string): string =>
    name in result.metrics && !known.has(text) ? text : isCredential(name, text) ? redacted : redact(text);
  return {
    ...redactMessages(rest, redact),
    outputs: Object.fromEntries(Object.entries(outputs).map(([name, text]) => [name, output(name, text)])),
    series: series.map((each) => ({ ...each, labels: redactAll(each.labels, inNames) })),
    // The name of a step in a loop holds the loop's item.
    steps: redactMessages(steps, redact).map((step) => ({ ...step, name: maskItem(step.name, redact) })),
    logs: logs.map((log) => ({ ...log, name: log.kind === 'step' ? maskItem(log.name, redact) : log.name })),
    targets: redactAll(targets, redactor()),
    manifest: maskManifest(manifest, values),
  };
}

/** Redacts what stands in brackets, as the item in `load(0:item)` does. */
export function maskItem(stepName: string, redact: (text: string) => string): string {
  return stepName.replace(/\(.*/s, redact);
}
