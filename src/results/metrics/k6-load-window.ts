import * as z from 'zod';

/** In seconds since 1970, by the clock of the pod that ran k6. */
export type LoadWindow = { start: number; end: number };

const summary = z.object({ petri: z.object({ load: z.object({ start: z.number(), end: z.number() }) }) });

/**
 * When each `k6-http` step applied its load, earliest first: after the wait, the warm-up and `setup`, and before
 * `teardown`. `outputs` are the workflow's global outputs. Summaries from other k6 steps hold no such times.
 */
export function k6LoadWindows(outputs: Record<string, string>): LoadWindow[] {
  return Object.values(outputs)
    .flatMap((text) => {
      try {
        return summary.safeParse(JSON.parse(text)).data?.petri.load ?? [];
      } catch {
        return [];
      }
    })
    .sort((a, b) => a.start - b.start);
}
