// What happened late in a workflow reaches Prometheus only with the next scrape, by default up to a minute later.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Window } from './load-window.ts';
import { ask, type Server, scrapeJobs } from './prometheus-server.ts';

type Scrape = { job: string; time: number };

/** A time, or in words what is still awaited. */
type Progress = number | string;

/** VictoriaMetrics' `timestamp` also gives the targets that have gone, which `up` by itself does not. */
const lastScrapes = 'timestamp(up) and up';

/**
 * The time from the last scrape before `workflow` to the first after it, for the jobs that `promql` reads. Waits for
 * that scrape, and rejects if it has not come by `deadline`, in milliseconds since 1970.
 */
export async function scrapedWindow(
  server: Server,
  promql: string,
  workflow: Window,
  deadline: number,
  signal: AbortSignal,
): Promise<Window> {
  const began = Date.now();
  async function awaited(look: () => Promise<Progress>): Promise<number> {
    for (;;) {
      const progress = await look();
      if (typeof progress === 'number') return progress;
      if (Date.now() >= deadline)
        throw new Error(
          `${progress} after the workflow ended, so its last moments are unknown. Scrape more often, or raise timeouts.teardown`,
        );
      await sleep(Math.min(2000, Math.max(100, (Date.now() - began) / 10)), undefined, { signal });
    }
  }

  // Every word that could be a metric's name. Functions and labels are among them, and select nothing.
  const names = [...new Set(promql.match(/(?<![\w:])[A-Za-z_][\w:]*/g))];
  const jobs = await jobsWith(server, names, signal);
  const isRead = (job: string): boolean => !jobs.size || jobs.has(job);
  const scrapesAt = async (time?: number): Promise<Scrape[]> =>
    (await ask(server, 'query', { query: lastScrapes, ...(time && { time }) }, signal))
      .map(({ labels: { job = '' }, points }) => ({ job, time: points[0]?.[1] ?? 0 }))
      .filter(({ job }) => isRead(job));

  const targets = async (): Promise<string[]> => (await scrapeJobs(server, signal)).filter(isRead);
  let end = await awaited(async () => {
    const scrapes = await scrapesAt();
    const behind = scrapes.find(({ time }) => time < workflow.end)?.job ?? unscraped(await targets(), scrapes);
    if (behind !== undefined) return `Prometheus did not scrape the job "${behind}"`;
    if (scrapes.length) return scrapes.reduce((latest, { time }) => Math.max(latest, time), workflow.end);
    // The samples are pushed. VictoriaMetrics answers as of 30 s ago, and says so in `time()`.
    return (await valueOf(server, 'time()', signal)) < workflow.end ? 'Prometheus showed no data' : workflow.end;
  });
  // By convention a name with a colon is a recording rule's, which must run once more to see the scrape.
  const scraped = end;
  for (const rule of names.filter((name) => name.includes(':'))) {
    const recorded = await awaited(async () => {
      const time = await valueOf(server, `max(timestamp(${rule}))`, signal);
      return time < scraped ? `Prometheus did not evaluate the rule "${rule}"` : time || scraped;
    });
    end = Math.max(end, recorded);
  }
  const start = (await scrapesAt(workflow.start)).reduce((first, { time }) => Math.min(first, time), workflow.start);
  // A millisecond more each way, as a range leaves out a sample at its very start, and times are rounded.
  return { start: start - 0.001, end: end + 0.001 };
}

/** The scrape jobs that have a metric of one of these names. None, where the metrics have not appeared yet. */
async function jobsWith(server: Server, names: string[], signal: AbortSignal): Promise<Set<string>> {
  // A recording rule may read any job.
  if (!names.length || names.some((name) => name.includes(':'))) return new Set();
  const query = `count by (job) (up) and on (job) count by (job) ({__name__=~"${names.join('|')}"})`;
  return new Set((await ask(server, 'query', { query }, signal)).map(({ labels }) => labels.job ?? ''));
}

/** A job with a target that has never been scraped, and so has no `up` yet. */
function unscraped(targets: string[], scrapes: Scrape[]): string | undefined {
  const waiting = new Map<string, number>();
  for (const job of targets) waiting.set(job, (waiting.get(job) ?? 0) + 1);
  for (const { job } of scrapes) waiting.set(job, (waiting.get(job) ?? 0) - 1);
  return [...waiting].find(([, count]) => count > 0)?.[0];
}

/** NaN where the query has no result. */
async function valueOf(server: Server, query: string, signal: AbortSignal): Promise<number> {
  return (await ask(server, 'query', { query }, signal))[0]?.points[0]?.[1] ?? NaN;
}
