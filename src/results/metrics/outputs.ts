import { k6Readings } from './k6-summary.ts';
import { mergeReadings, namePart, type Readings } from './readings.ts';

const decimal = /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i;
const notFinite = /^[-+]?(nan|inf|infinity)$/i;

/** A global output is a metric if it is a number, and several if it is k6's summary or a JSON object of numbers. */
export function readingsOf(name: string, written: string): Readings {
  const text = written.trim();
  const detail = { source: 'output' };
  if (decimal.test(text) && Number.isFinite(Number(text))) return { metrics: [{ name, value: Number(text), detail }] };
  if (decimal.test(text) || notFinite.test(text))
    return { metrics: [], gaps: [`the output "${name}" is ${text.slice(0, 30)}, not a finite number`] };
  if (!text) return { metrics: [], gaps: [`the output "${name}" is empty`] };
  const data = objectIn(text);
  const k6 = k6Readings(name, data);
  if (k6) return k6;
  if (/k6[-_]summary$/.test(name)) return { metrics: [], gaps: [`the output "${name}" is not a summary from k6`] };
  const metrics = Object.entries(data ?? {}).flatMap(([field, value]: [string, unknown]) =>
    typeof value === 'number'
      ? [{ name: `${name}.${namePart(field)}`, value, detail, writer: `the field "${field}" of the output "${name}"` }]
      : [],
  );
  // Two fields, such as "a b" and "a_b", can give one name.
  return mergeReadings([{ metrics }]);
}

export function objectIn(text: string): object | undefined {
  try {
    return text.trimStart().startsWith('{') ? (JSON.parse(text) as object) : undefined;
  } catch {
    return undefined;
  }
}
