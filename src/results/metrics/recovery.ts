// Judges a run's faults: whether each struck during the load, how long the load took to recover, and which of the
// load's errors the faults account for.
import { recoveryTimes, type Span, troubleOutside } from '../../analysis/recovery.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { describeFault } from '../../api/experiment/faults.ts';
import type { FaultRecord } from '../format.ts';
import type { K6Load } from './k6-loads.ts';
import type { Readings } from './readings.ts';

export type FaultReadings = Required<Pick<Readings, 'metrics' | 'breaches' | 'gaps'>> & {
  faults: FaultRecord[];
  /** From each fault to its recovery. A container may crash then. */
  outages: Span[];
};

type Struck = Span & { record: FaultRecord };

/** `windows` are when the workflow applied any load. Only k6's `loads` can show a recovery. */
export function faultReadings({ spec, status }: Experiment, loads: K6Load[], windows: Span[]): FaultReadings {
  const faults = (spec.faults ?? []).map((each, index) => ({ fault: describeFault(each), ...status?.faults?.[index] }));
  const found: FaultReadings = { metrics: [], breaches: [], gaps: [], faults, outages: [] };
  const struck = faults
    .flatMap((record, index): Struck[] => {
      const start = Date.parse(record.startedAt ?? '') / 1000;
      // Argo's times are cut to the second.
      const margin = loads.length > 0 ? 0 : 1;
      if (!windows.some((each) => start >= each.start - margin && start <= each.end + margin)) {
        const cause = record.startedAt ? 'struck while no load was running' : 'never fired, as the load ended first';
        if (status?.workflowStatus) found.gaps.push(`the fault "${record.fault}" ${cause}`);
        return [];
      }
      const lasting = spec.faults?.[index]?.for !== undefined;
      return [{ record, start, end: lasting ? Date.parse(record.endedAt ?? '') / 1000 || Infinity : start }];
    })
    .sort((a, b) => a.start - b.start);
  if (loads.length === 0) found.outages = struck.map(({ start }) => ({ start, end: Infinity }));
  for (const load of loads) {
    const during = struck.filter(({ start }) => start >= load.start && start <= load.end);
    judgeLoad(load, during, found);
  }
  return found;
}

function judgeLoad({ prefix, timeline, excusable }: K6Load, struck: Struck[], found: FaultReadings): void {
  const where = prefix && ` in ${prefix.slice(0, -1)}`;
  const times = timeline && struck.length > 0 ? recoveryTimes(timeline, struck) : [];
  if (!times || (struck.length > 0 && !timeline))
    found.gaps.push(`recovery cannot be judged${where}, as the load shows no traffic before the first fault`);
  const outages = struck.map(({ start }, index) => ({ start, end: times?.[index] ?? Infinity }));
  found.outages.push(...outages);
  const seconds = outages.map(({ start, end }) => Math.ceil((end - start) * 10) / 10);
  for (const [index, { record }] of struck.entries()) {
    const own = seconds[index] ?? Infinity;
    if (Number.isFinite(own)) record.recoverySeconds = Math.max(own, record.recoverySeconds ?? 0);
    else if (times?.length)
      found.breaches.push(`the service had not recovered from the fault "${record.fault}" when the load ended${where}`);
  }
  const detail = { source: 'k6', unit: 's', description: 'From a fault until the load was back at its earlier level' };
  if (seconds.length > 0)
    found.metrics.push({ name: `${prefix}recovery_seconds`, value: Math.max(...seconds), detail });
  const iterations = timeline?.iterations.reduce((sum, count) => sum + count, 0) ?? 0;
  for (const { column, failure } of excusable) {
    // A request that k6 gave up on is an error too.
    const columns = column === 'errors' ? ([column, 'unanswered'] as const) : [column];
    const outside = timeline
      ? columns.reduce((sum, each) => sum + troubleOutside(timeline, each, outages), 0)
      : Infinity;
    if (outside > (column === 'dropped' ? iterations / 100 : 0))
      found.breaches.push(
        `${failure}${where}${struck.length > 0 ? `, and ${outside} of those were not due to a fault` : ''}`,
      );
  }
}
