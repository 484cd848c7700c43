// The units that Petri can tell apart and convert. Any other unit is only a label.

export type Dimension = 'time' | 'rate' | 'size' | 'cpu' | 'share';

/** `size` counts the unit in the smallest whole unit of its dimension, so that conversions are exact. */
export type Unit = { dimension: Dimension; size: number };

const units: [spelling: RegExp, Dimension, size: number][] = [
  [/^(ns|nsecs?|nanoseconds?)$/, 'time', 1],
  [/^([uµμ]s|[uµμ]secs?|microseconds?)$/, 'time', 1e3],
  [/^(ms|msecs?|millis|milliseconds?)$/, 'time', 1e6],
  [/^(s|secs?|seconds?)$/, 'time', 1e9],
  [/^(mins?|minutes?)$/, 'time', 60e9],
  [/^(h|hours?)$/, 'time', 3600e9],
  [/^((1|reqs?|requests?|ops?|iterations?)? ?(\/|per )(s|sec|second)|[rqt]ps|[RQT]PS|Hz)$/, 'rate', 60],
  [/^((1|reqs?|requests?|ops?|iterations?)? ?(\/|per )(min|minute)|rpm)$/, 'rate', 1],
  [/^(B|[Bb]ytes?)$/, 'size', 1],
  [/^[kK]B$/, 'size', 1e3],
  [/^MB$/, 'size', 1e6],
  [/^GB$/, 'size', 1e9],
  [/^KiB?$/, 'size', 2 ** 10],
  [/^MiB?$/, 'size', 2 ** 20],
  [/^GiB?$/, 'size', 2 ** 30],
  [/^(m|millicores?|mCPU)$/, 'cpu', 1],
  [/^(cores?|cpus?|v?CPUs?)$/, 'cpu', 1e3],
  [/^(%|percent)$/, 'share', 1],
  [/^(ratio|fraction|share)$/, 'share', 100],
];

export function unitOf(spelling: string | undefined): Unit | undefined {
  const found = units.find(([pattern]) => pattern.test(spelling?.trim() ?? ''));
  return found && { dimension: found[1], size: found[2] };
}

/** Undefined where the two units do not measure the same thing, or one of them is unknown. */
export function convert(amount: number, from: string, to: string | undefined): number | undefined {
  if (from === to) return amount;
  const [source, target] = [unitOf(from), unitOf(to)];
  if (!source || source.dimension !== target?.dimension) return undefined;
  return Number(((amount * source.size) / target.size).toPrecision(15));
}

/** Whether `label` is a true name for values in `unit`. A count has no unit, and may be labelled with what it counts. */
export function fits(label: string, unit: string | undefined): boolean {
  return unit === undefined ? !unitOf(label) : convert(1, label, unit) === 1;
}
