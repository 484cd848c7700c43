import type { LoadTimeline } from '../../src/analysis/recovery.ts';

/**
 * A second for each letter, from time zero: `.` is healthy, `x` all errors, `e` a few, `s` slow, and a space silent.
 * In `u` a request was sent that got no answer, and in `g` k6 gave up on it.
 */
export function timelineLike(letters: string): LoadTimeline {
  const each = <T>(values: Record<string, T>, otherwise: T) =>
    letters.split('').map((letter) => (letter in values ? values[letter]! : otherwise));
  const requests = each({ ' ': 0 }, 50);
  const latency = each<number | null>({ ' ': null, s: 205, g: 30_000 }, 5);
  return {
    start: 0,
    step: 1,
    requests,
    iterations: requests,
    p50: latency,
    p95: latency,
    p99: latency,
    errors: each({ x: 50, e: 2, g: 1 }, 0),
    dropped: each({}, 0),
    failedChecks: each({ x: 50, g: 1 }, 0),
    unanswered: each({ u: 1 }, 0),
    givenUp: each({ g: 1 }, 0),
  };
}
