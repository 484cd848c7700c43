import { schedules } from '../../api/schedule.ts';
import { resourceOf } from '../../kube/objects.ts';
import { NotFoundError, withHub } from '../hub.ts';
import { findRecord } from '../records.ts';
import type { SaveOptions } from '../results/run-saver.ts';
import { describeUndownloaded } from '../results/undownloaded-text.ts';
import { type Session, settingsFor } from '../session.ts';
import { type FinishedComparison, type FinishedExperiment, waitForComparison, waitForExperiment } from './finish.ts';
import { requestEnd } from './follow.ts';

/** `undownloaded` is a notice of the results that the local hub has saved, or is empty. */
export type DeletedSchedule = { kind: 'Schedule'; name: string; undownloaded: string };

/** With `uid`, a record that has since taken the name is left alone. */
export function tearDownRun(
  session: Session,
  name: string,
  { uid, ...options }: SaveOptions & { uid?: string },
): Promise<FinishedExperiment | FinishedComparison | DeletedSchedule> {
  return withHub(session, async (hub) => {
    const record = await findRecord(hub, name, session);
    const { metadata } = record;
    if ((uid ?? metadata.uid) !== metadata.uid) throw new NotFoundError(`${name} is now the name of another run.`);
    hub.snapshots?.use(metadata.namespace, record);
    if (record.kind === 'Schedule') {
      await hub.kube.remove(schedules, metadata, { uid: metadata.uid });
      const undownloaded = hub.credentials ? await describeUndownloaded(settingsFor(session).stateDir) : '';
      return { kind: record.kind, name: metadata.name, undownloaded };
    }
    await requestEnd(hub, resourceOf(record), record, 'petri teardown');
    const ending = { ...options, isTeardown: true };
    return record.kind === 'Experiment'
      ? waitForExperiment(session, hub, record, ending)
      : waitForComparison(session, hub, record, ending);
  });
}
