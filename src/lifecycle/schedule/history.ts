// Which finished runs a Schedule lists in its status, and which of their records it keeps.
import { runName, type Schedule, type ScheduledRun, scheduleKeys } from '../../api/schedule.ts';
import { isFinished, type Owned } from '../owned.ts';

export function timeOf({ metadata }: Owned): string {
  return metadata.annotations?.[scheduleKeys.scheduledAt] ?? metadata.creationTimestamp;
}

export function historyOf({ spec, status }: Schedule, runs: Owned[]): ScheduledRun[] | undefined {
  const ended = runs
    .filter((run) => (run.kind === 'Comparison' ? run.status?.endedAt : run.status?.timeline?.collected))
    .map((run): ScheduledRun => {
      const { verdict, message, resultsURL } = run.status ?? {};
      return {
        [run.kind === 'Comparison' ? 'comparison' : 'experiment']: run.metadata.name,
        scheduledAt: timeOf(run),
        verdict,
        message: message?.slice(0, 300),
        resultsURL,
      };
    });
  const all = new Map([...(status?.history ?? []), ...ended].map((run) => [runName(run), run]));
  const history = [...all.values()]
    .sort((a, b) => b.scheduledAt.localeCompare(a.scheduledAt))
    .slice(0, spec.historyLimit);
  return history.length > 0 ? history : undefined;
}

/** `runs` come newest first. A record that names leftovers is the only trace of them, so it stays until its own TTL. */
export function surplusRuns({ spec }: Schedule, runs: Owned[]): Owned[] {
  return runs
    .filter(isFinished)
    .slice(spec.historyLimit)
    .filter(({ metadata, status }) => !metadata.deletionTimestamp && !status?.cleanup?.leftovers.length);
}
