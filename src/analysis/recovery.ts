// How long a load took to get back to its earlier level after a fault, from the load's figures for each interval.

/** Each list has an entry for each interval. A latency is null where no request ended. Times are in seconds. */
export type LoadTimeline = {
  start: number;
  step: number;
  requests: number[];
  iterations: number[];
  p50: (number | null)[];
  p95: (number | null)[];
  p99: (number | null)[];
  errors: number[];
  dropped: number[];
  /** With the script's exceptions. This and the next two are recorded only under faults. */
  failedChecks?: number[];
  /** Requests that got no answer within a second or ever, by when they were sent. */
  unanswered?: number[];
  /** The same requests, by when k6 gave up on them. */
  givenUp?: number[];
};

export type Trouble = 'errors' | 'dropped' | 'failedChecks' | 'unanswered';

export type Span = { start: number; end: number };

/** A service counts as back only if the load then sees it healthy in this many intervals. */
const leastEvidence = 2;

/** `slow` may be the machine's noise, and counts only beside a fault or beside other trouble. `silent` is no evidence. */
type Health = 'good' | 'silent' | 'slow' | 'failing';

/** An error that only follows from an unanswered request counts once, at the time when that request was sent. */
export function troubleIn(timeline: LoadTimeline, kind: Trouble, index: number): number {
  const [count = 0, givenUp = 0] = [timeline[kind]?.[index], timeline.givenUp?.[index]];
  if (kind === 'errors') return Math.max(0, count - givenUp);
  return kind === 'failedChecks' && givenUp > 0 ? 0 : count;
}

function medianOf(values: (number | null)[]): number {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  return sorted[Math.floor(sorted.length / 2)] ?? Infinity;
}

/** Each interval against those before `faultIndex`. Undefined where those had no traffic. */
function healthOf(timeline: LoadTimeline, faultIndex: number): Health[] | undefined {
  const { requests, iterations, p50, p95, givenUp } = timeline;
  const traffic = requests.some(Boolean) ? requests : iterations;
  const before = [...traffic.keys()].slice(0, faultIndex);
  const earlierTraffic = before.reduce((sum, index) => sum + (traffic[index] ?? 0), 0);
  if (earlierTraffic === 0) return undefined;
  const exceeds = (kind: Trouble): ((index: number) => boolean) => {
    const share = before.reduce((sum, index) => sum + troubleIn(timeline, kind, index), 0) / earlierTraffic;
    return (index) => {
      const expected = share * Math.max(traffic[index] ?? 0, earlierTraffic / before.length);
      return troubleIn(timeline, kind, index) > (share > 0 ? expected + 4 * Math.sqrt(expected) + 1 : 0);
    };
  };
  const failures = (['errors', 'failedChecks', 'unanswered'] as const).map(exceeds);
  const drops = exceeds('dropped');
  const medianLimit = 1.25 * medianOf(p50.slice(0, faultIndex)) + 10;
  const tailLimit = 2 * medianOf(p95.slice(0, faultIndex)) + 50;
  return traffic.map((count, index): Health => {
    if (failures.some((fails) => fails(index))) return 'failing';
    const gaveUp = givenUp?.[index] ?? 0;
    const isSlow = gaveUp === 0 && ((p50[index] ?? 0) > medianLimit || (p95[index] ?? 0) > tailLimit);
    return isSlow || drops(index) ? 'slow' : count > gaveUp ? 'good' : 'silent';
  });
}

/**
 * For each fault, when the load was back for good, or Infinity if it never was. A fault that the next one struck before
 * recovery shares that one's time. `faults` are in order of their starts. Undefined without traffic before the first.
 */
export function recoveryTimes(timeline: LoadTimeline, faults: Span[]): number[] | undefined {
  const { start, step } = timeline;
  const indexAt = (time: number): number => Math.floor((time - start) / step);
  const health = healthOf(timeline, indexAt(faults[0]?.start ?? start));
  if (!health) return undefined;
  const isBad = (index: number): boolean => health[index] === 'slow' || health[index] === 'failing';
  const times: number[] = [];
  for (const [position, fault] of [...faults.entries()].reverse()) {
    const [first, ended] = [indexAt(fault.start), indexAt(fault.end)];
    const next = faults[position + 1];
    const span = [...health.keys()].slice(first, next ? indexAt(next.start) : undefined);
    const lastBad = span.findLast(
      (index) =>
        health[index] === 'failing' || (isBad(index) && (index <= ended + 1 || isBad(index - 1) || isBad(index + 1))),
    );
    // The interval in which a fault struck also holds the healthy requests before it, and so proves nothing.
    const [back = 0, ...more] = span.filter((index) => index > (lastBad ?? first) && health[index] === 'good');
    const seenAfterwards = [back, ...more].filter((index) => index > ended).length;
    const isUnharmed = lastBad === undefined && back === first + 1;
    if (seenAfterwards < leastEvidence) times[position] = times[position + 1] ?? Infinity;
    else times[position] = isUnharmed ? fault.start : start + back * step;
  }
  return times;
}

/** How many of one kind of trouble lie in intervals that no span touches. */
export function troubleOutside(timeline: LoadTimeline, kind: Trouble, spans: Span[]): number {
  const { start, step, requests } = timeline;
  // A request that was under way when a fault struck was sent a little earlier.
  const lead = kind === 'unanswered' ? 1 : 0;
  const isCovered = (from: number): boolean => spans.some((span) => from + step > span.start - lead && from < span.end);
  return requests.reduce(
    (sum, _, index) => sum + (isCovered(start + index * step) ? 0 : troubleIn(timeline, kind, index)),
    0,
  );
}
