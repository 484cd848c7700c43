// Numbers and times as people read them. Every format uses these, so all of them show the same figures.
import { formatDuration } from '../api/duration.ts';

export type Scale = { factor: number; suffix: string };

const byteUnits = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

/** How to show values of about `size` in `unit`. */
export function scaleFor(size: number, unit = ''): Scale {
  if (unit === 'ratio') return { factor: 100, suffix: '%' };
  if (unit === '%') return { factor: 1, suffix: '%' };
  if (unit === '1/s') return { factor: 1, suffix: '/s' };
  if (unit !== 'bytes') return { factor: 1, suffix: unit && ` ${unit}` };
  const power = Math.min(byteUnits.length - 1, Math.floor(Math.log2(Math.max(1, Math.abs(size))) / 10));
  return { factor: 1024 ** -power, suffix: ` ${byteUnits[power]}` };
}

/** For a chart's caption. */
export function unitName({ suffix }: Scale): string {
  return suffix === '/s' ? 'per second' : suffix.trim();
}

/** To `digits` significant digits, but never rounding the whole part. `Intl` would cost more to load than a page. */
function formatNumber(value: number, digits = 3): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return String(value);
  if (size >= 1e15 || (size > 0 && size < 1e-5))
    return value.toExponential(digits - 1).replace(/(\.\d*[1-9])0+e|\.0+e/, '$1e');
  const whole = Number.isInteger(value) || size >= 10 ** (digits - 1);
  const text = whole ? value.toFixed(0) : value.toPrecision(digits);
  const rounded = text.includes('e') ? String(Number(text)) : text;
  return rounded.replace(/^-?\d{4,}/, (part) => part.replace(/\B(?=(\d{3})+$)/g, ','));
}

export function formatValue(value: number, unit?: string, digits = 3): string {
  const { factor, suffix } = scaleFor(value, unit);
  return formatNumber(Number((value * factor).toPrecision(15)), digits) + suffix;
}

/** A number that someone chose, such as a limit: in full, with no zeros added. */
export function formatExact(value: number, unit?: string): string {
  const { factor, suffix } = scaleFor(value, unit);
  return formatNumber(value * factor, unit === 'bytes' ? 6 : 12).replace(/(\.\d*[1-9])0+$|\.0+$/, '$1') + suffix;
}

/** With enough digits to show which side of `limit` it is on: 200.04 must not fail "at most 200" as "200". */
export function formatAgainst(value: number, limit: number, unit?: string): string {
  const { factor } = scaleFor(value, unit);
  const side = (digits: number): number => Math.sign(Number((value * factor).toPrecision(digits)) - limit * factor);
  let digits = 3;
  while (digits < 15 && value !== limit && side(digits) !== Math.sign(value - limit)) digits++;
  return formatValue(value, unit, digits);
}

/** 0.05 is `+5.0%`. */
export function formatChange(change: number): string {
  const percent = Math.abs(change) * 100;
  const sign = change > 0 ? '+' : change < 0 ? '-' : '';
  if (percent === Infinity) return `${sign}inf`;
  return `${sign}${percent >= 99.95 ? formatNumber(Math.round(percent)) : percent.toFixed(1)}%`;
}

export function formatP(p: number): string {
  return p < 0.001 ? '<0.001' : p.toFixed(3);
}

export function formatElapsed(ms: number): string {
  return ms < 9950 && ms % 1000 !== 0 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(ms);
}

export function formatTime(time: string): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? time : `${date.toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(count)} ${count === 1 ? noun : plural}`;
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
