import { comparisonKeys } from '../api/comparison/comparison.ts';
import { conditionOf, isTrue } from '../api/conditions.ts';
import { costSoFar } from '../api/cost.ts';
import { runIdOf } from '../api/experiment/experiment.ts';
import { openHub } from './hub.ts';
import { storedKinds, type StoredRecord } from './records.ts';
import { listUndownloaded, type Undownloaded } from './results/undownloaded.ts';
import { isRemote, type Session, settingsFor } from './session.ts';

export type Row = {
  kind: string;
  namespace: string;
  name: string;
  phase: string;
  trials?: string;
  verdict: string | null;
  cleanup: string | null;
  createdAt: string;
  expiresAt: string | null;
  cost: number | null;
  currency?: string;
};

export type Listing = { hasHub: boolean; rows: Row[]; undownloaded: Undownloaded[] };

/** The records in `namespace`, or in all namespaces, oldest first, and the saved results whose records have gone. */
export async function listRecords(session: Session, namespace: string | undefined): Promise<Listing> {
  const hub = await openHub(session);
  const now = Date.now();
  const rows: Row[] = [];
  const onHub = new Set<string>();
  try {
    // Only the rows are kept of each page, since a hub may hold many thousands of records.
    for (const kind of hub ? storedKinds : []) {
      for await (const page of hub?.kube.pages(kind, { namespace }) ?? []) {
        rows.push(...page.items.filter(isWorthALine).map((record) => rowOf(record, now)));
        for (const record of hub?.credentials ? page.items : []) onHub.add(runIdOf(record));
      }
    }
  } finally {
    await hub?.close();
  }
  rows.sort((a, b) => a.createdAt.localeCompare(b.createdAt));
  const undownloaded = (isRemote(session) ? [] : await listUndownloaded(settingsFor(session).stateDir)).filter(
    (entry) => !onHub.has(entry.uid) && (namespace === undefined || entry.namespace === namespace),
  );
  return { hasHub: hub !== undefined, rows, undownloaded };
}

/** A Comparison's line stands for its trials that are over. `petri status` lists them. */
function isWorthALine(record: StoredRecord): boolean {
  return !record.metadata.labels?.[comparisonKeys.trial] || !isTrue(record.status, 'CleanedUp');
}

function rowOf(record: StoredRecord, now: number): Row {
  const { kind, metadata } = record;
  const status = record.kind === 'Schedule' ? undefined : record.status;
  const cost = record.kind === 'Experiment' ? costSoFar(record.status, now) : status?.cost?.total;
  return {
    kind,
    namespace: metadata.namespace,
    name: metadata.name,
    phase: status?.phase ?? (kind === 'Schedule' ? 'Scheduled' : 'Pending'),
    trials: record.kind === 'Comparison' ? record.status?.progress?.summary : undefined,
    verdict: status?.verdict ?? null,
    cleanup: conditionOf(status, 'CleanedUp')?.reason ?? null,
    createdAt: metadata.creationTimestamp,
    expiresAt: status?.expiresAt ?? null,
    cost: cost ?? null,
    currency: status?.cost?.currency,
  };
}
