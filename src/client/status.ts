import { withHub } from './hub.ts';
import { findRecord, type StoredRecord } from './records.ts';
import { type ServiceAddress, serviceAddresses } from './services.ts';
import { flagsFor, type Session } from './session.ts';

/** `isUp` says whether an Experiment's clusters can be reached now. */
export type RecordState = { record: StoredRecord; isUp?: boolean; services: ServiceAddress[]; workflowURL?: string };

export function recordState(session: Session, name: string): Promise<RecordState> {
  return withHub(session, async (hub) => {
    const record = await findRecord(hub, name, session);
    if (record.kind !== 'Experiment') return { record, services: [] };
    const { metadata, status } = record;
    const isUp = status?.timeline?.provisioned !== undefined && !status.timeline.teardown;
    const services = isUp ? await serviceAddresses(hub, record, flagsFor(session, metadata.namespace)) : [];
    const ui = isUp && status.workflowStatus && (await hub.config()).hub.workflowsUrl;
    const workflowURL = ui
      ? `${ui.replace(/\/$/, '')}/workflows/${status.namespace}/${status.workflowStatus?.name}`
      : undefined;
    return { record, isUp, services, workflowURL };
  });
}
