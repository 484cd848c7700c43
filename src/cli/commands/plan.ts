import { formatCost, mayBeBilled } from '../../api/cost.ts';
import { formatDuration } from '../../api/duration.ts';
import type { ClusterChoice } from '../../api/experiment/cluster.ts';
import { experimentSpecOf, type RunManifest } from '../../api/run-manifest.ts';
import { loadManifests } from '../../client/load.ts';
import { type Estimate, flatPlan, lifetimeOf, planProject, planYaml } from '../../client/plan.ts';
import type { HubOptions } from '../../client/session.ts';
import { type Context, printJson } from '../context.ts';
import { withSession } from '../session.ts';

export type PlanOptions = HubOptions & { cluster?: ClusterChoice; json?: boolean };

export async function plan(context: Context, path: string, options: PlanOptions): Promise<number> {
  return withSession(context, options, async (session) => {
    const project = await loadManifests(session, path, options);
    const planned = await planProject(session, project);
    for (const warning of planned.warnings) session.notify(`warning: ${warning}`, 'warning');
    if (options.json) printJson(context, flatPlan(planned));
    else context.stdout.write(`${planYaml(planned)}# ${costLine(project.manifest, planned.cost)}\n`);
    return 0;
  });
}

function costLine(manifest: RunManifest, { currency, hourly, untilTtl }: Estimate): string {
  if (!hourly && !mayBeBilled(experimentSpecOf(manifest)))
    return 'Estimated cost: none, since no cloud cluster is created';
  if (hourly === undefined)
    return "Estimated cost: unknown, since the hub's configuration has no price for these machines";
  const ttl = formatDuration(lifetimeOf(manifest));
  return `Estimated cost: ${formatCost(hourly, currency)} an hour; ${formatCost(untilTtl, currency)} if it stays up for its whole TTL of ${ttl}`;
}
