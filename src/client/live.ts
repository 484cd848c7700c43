// What a run on the hub is doing at this moment, for a caller that asks again and again.
import { isTeardownFinished } from '../api/experiment/status.ts';
import { resourceOf } from '../kube/objects.ts';
import { stepsOf } from '../results/collect/steps.ts';
import type { Step } from '../results/format.ts';
import { nodesOf, workflows } from '../workflows/workflow.ts';
import { type HubConnection, NotFoundError, withHub } from './hub.ts';
import { logsOn } from './logs.ts';
import { findExperiment, findRecord, type StoredRecord } from './records.ts';
import { requestEnd } from './run/follow.ts';
import type { Session } from './session.ts';

/** A Comparison has the steps and the log of its latest trial. */
export type LiveState = { record: StoredRecord; steps: Step[]; log: string[]; logProblem?: string };

const mostLines = 200;

export function liveState(session: Session, name: string): Promise<LiveState> {
  return withHub(session, async (hub) => {
    const record = await findRecord(hub, name, session);
    const idle = { record, steps: [], log: [] };
    if (record.kind === 'Schedule' || (record.kind === 'Comparison' && isTeardownFinished(record.status))) return idle;
    return { record, ...(await workOf(session, hub, name).catch(() => idle)) };
  });
}

async function workOf(session: Session, hub: HubConnection, name: string): Promise<Omit<LiveState, 'record'>> {
  const experiment = await findExperiment(hub, name, session);
  const { workflowStatus, namespace } = experiment.status ?? {};
  if (!workflowStatus) return { steps: [], log: [] };
  const workflow = await hub.kube.get(workflows, { name: workflowStatus.name, namespace }).catch(() => undefined);
  const steps = workflow ? stepsOf(nodesOf(workflow).nodes, workflowStatus.name) : [];
  const log: string[] = [];
  try {
    for await (const { step, line } of await logsOn(session, hub, experiment, {}))
      if (log.push(`${step} | ${line}`) > mostLines) log.shift();
    return { steps, log };
  } catch (error) {
    return { steps, log, logProblem: error instanceof Error ? error.message : undefined };
  }
}

/** Asks for teardown, and does not wait for it. A record that has since taken the name is left alone. */
export function beginTeardown(session: Session, name: string, uid: string): Promise<void> {
  return withHub(session, async (hub) => {
    const record = await findRecord(hub, name, session);
    if (record.metadata.uid !== uid) throw new NotFoundError(`${name} is now the name of another run.`);
    if (record.kind === 'Schedule') await hub.kube.remove(resourceOf(record), record.metadata, { uid });
    else await requestEnd(hub, resourceOf(record), record, 'petri ui');
  });
}
