// The programs of the `k6-http` pod that turn k6's stream of samples into figures for each second.

/** A longer load gets intervals of 2 s, 4 s and so on, which bounds the pod's memory and the Workflow's size. */
export const maxTimelinePoints = 1800;

/** Each bucket of a histogram is this much wider than the last, so that its middle is within 0.5% of its values. */
const bucketGrowth = 1.01;

/**
 * `timeline.awk` reads k6's CSV output. It prints the start of the load and the length of an interval, both in
 * milliseconds, and then lines of an interval's number, a name and a count. A name that is a number is a bucket of
 * request durations. The samples of `setup` and `teardown` lie outside the two gauges that mark the load.
 */
export const timelineProgram = String.raw`
BEGIN {
  FS = ","; width = 1000
  for (edge = 0.001; edge < 1e9; edge *= ${bucketGrowth} * ${bucketGrowth} * ${bucketGrowth}) edges[edgeCount++] = edge
  split("http_req_duration http_req_failed iterations dropped_iterations checks petri_thrown petri_sent petri_ended petri_given_up_at petri_load_start petri_load_end", names, " ")
  for (i in names) wanted[names[i]] = 1
}

# The middle one of three buckets stands for all three, which saves memory. busybox's awk may have no logarithm.
function bucketOf(duration,   rounded, low, high, middle) {
  rounded = sprintf("%.3e", duration)
  if (rounded in buckets) return buckets[rounded]
  low = 0; high = edgeCount
  while (high - low > 1) {
    middle = int((low + high) / 2)
    if (edges[middle] <= duration + 0) low = middle
    else high = middle
  }
  return buckets[rounded] = 3 * low + 1
}

function widen(   key, part, halved) {
  for (key in counts) {
    split(key, part, " ")
    halved[int(part[1] / 2) " " part[2]] += counts[key]
  }
  split("", counts)
  for (key in halved) counts[key] = halved[key]
  width *= 2
}

function add(time, name, amount) {
  while (time - origin >= ${maxTimelinePoints} * width) widen()
  counts[(time > origin ? int((time - origin) / width) : 0) " " name] += amount
}

{ metric = substr($0, 1, index($0, ",") - 1) }
!(metric in wanted) { next }
metric == "petri_load_start" { loading = 1; first = $3 + 0; next }
metric == "petri_load_end" { loading = 0 }
!loading || /petri_phase=warmup/ { next }
# Several runners count from the start that they agreed on.
!origin { origin = (getline agreed <"start") > 0 ? agreed + 0 : first }
metric == "http_req_duration" { add($2, bucketOf($3), 1); next }
metric == "http_req_failed" { if ($3 > 0) add($2, "errors", 1); next }
metric == "iterations" { add($2, "iterations", 1); next }
metric == "checks" { if ($3 == 0) add($2, "failedChecks", 1); next }
metric == "dropped_iterations" { add($2, "dropped", $3); next }
metric == "petri_thrown" { add($2, "failedChecks", 1); next }
metric == "petri_sent" { add($3, "unanswered", 1); next }
metric == "petri_ended" { add($3, "unanswered", -1); next }
metric == "petri_given_up_at" { add($3, "givenUp", 1) }

END {
  printf "%.0f %.0f\n", origin ? origin : first, width
  for (key in counts) if (counts[key]) printf "%s %.0f\n", key, counts[key]
}
`;

/** `histogram.js`: a histogram is an object of counts by bucket, so that histograms can be added up. */
export const histogramScript = String.raw`
const growth = Math.log(${bucketGrowth});
const smallest = 0.001;

// A script's own Trend may be negative.
function bucketOf(value) {
  const size = Math.abs(value);
  return size > smallest ? Math.sign(value) * Math.floor(Math.log(size / smallest) / growth) : 0;
}

const middleOf = (bucket) => Math.sign(bucket) * smallest * Math.exp((Math.abs(bucket) + 0.5) * growth);

export function addCounts(sum, counts) {
  for (const key in counts) sum[key] = (sum[key] ?? 0) + counts[key];
  return sum;
}

export const totalOf = (histogram) => Object.values(histogram).reduce((sum, count) => sum + count, 0);

// Like k6, this interpolates between the two samples around each percentile.
export function percentilesOf(histogram, percents) {
  const buckets = Object.keys(histogram).map(Number).sort((a, b) => a - b);
  const last = Math.round(totalOf(histogram)) - 1;
  const sampleAt = (rank) => {
    let seen = 0;
    return middleOf(buckets.find((bucket) => (seen += histogram[bucket]) > rank + 0.5) ?? buckets[buckets.length - 1]);
  };
  return percents.map((percent) => {
    const rank = (last * percent) / 100;
    const [below, above] = [sampleAt(Math.floor(rank)), sampleAt(Math.ceil(rank))];
    return below + (above - below) * (rank - Math.floor(rank));
  });
}

// k6 gives a script no Trend's samples, but any of its percentiles. These are closer together towards the tail.
const steps = (from, size, count) => Array.from({ length: count }, (_, index) => Number((from + index * size).toFixed(3)));
export const percentileGrid = () => [...steps(0, 0.1, 990), ...steps(99, 0.01, 90), ...steps(99.9, 0.001, 101)];

// The histogram of "count" samples that have these values at the grid's percentiles.
export function histogramOf(grid, values, count) {
  const histogram = {};
  const stride = Math.max(1, Math.floor(count / 20000));
  for (let rank = 0, index = 0; rank < count; rank += stride) {
    const weight = Math.min(stride, count - rank);
    const percent = count > 1 ? (100 * (rank + (weight - 1) / 2)) / (count - 1) : 0;
    while (index < grid.length - 2 && grid[index + 1] < percent) index++;
    const share = (percent - grid[index]) / (grid[index + 1] - grid[index]);
    const bucket = bucketOf(values[index] + share * (values[index + 1] - values[index]));
    histogram[bucket] = (histogram[bucket] ?? 0) + weight;
  }
  return histogram;
}
`;

/** `timeline.js`: the summary's timeline, from what `timeline.awk` printed in each runner. */
export const timelineScript = String.raw`
import { percentilesOf, totalOf } from './histogram.js';

const columns = ['errors', 'iterations', 'dropped'];
const faultColumns = ['failedChecks', 'unanswered', 'givenUp'];

// "end" is the load's, in milliseconds since 1970.
export function timelineOf(texts, end, hasFaults) {
  const parts = texts.map((text) => text.trim().split('\n').map((line) => line.split(' ')));
  const [origin, width] = [0, 1].map((field) => Math.max(...parts.map(([head]) => Number(head[field]))));
  if (!origin) return undefined;
  // A load that overruns a second by a few milliseconds gets no point for those.
  const length = Math.min(${maxTimelinePoints}, Math.max(1, Math.ceil((end - origin) / width - 0.1)));
  const intervals = Array.from({ length }, () => ({ counts: {}, durations: {} }));
  for (const [[, ownWidth], ...lines] of parts)
    for (const [number, name, count] of lines) {
      const interval = intervals[Math.min(length - 1, Math.floor((number * ownWidth) / width))];
      const sums = /^\d/.test(name) ? interval.durations : interval.counts;
      sums[name] = (sums[name] ?? 0) + Number(count);
    }
  const requests = intervals.map(({ durations }) => totalOf(durations));
  const latencies = intervals.map(({ durations }, index) =>
    requests[index] ? percentilesOf(durations, [50, 95, 99]).map((value) => Number(value.toPrecision(3))) : [null, null, null]);
  const [p50, p95, p99] = [0, 1, 2].map((index) => latencies.map((each) => each[index]));
  const counted = [...columns, ...(hasFaults ? faultColumns : [])].map((name) => [name, intervals.map(({ counts }) => counts[name] ?? 0)]);
  return { start: origin / 1000, step: width / 1000, requests, p50, p95, p99, ...Object.fromEntries(counted) };
}
`;
