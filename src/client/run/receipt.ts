// The end of a run's receipt: releases the hub, and confirms what went with it.
import { withCondition } from '../../api/conditions.ts';
import {
  areTargetsRemoved,
  type ExperimentStatus,
  isHeld,
  isTeardownFinished,
  type ReceiptItem,
} from '../../api/experiment/status.ts';
import { isLeftForGood } from '../../lifecycle/receipt.ts';
import type { Release } from '../../local-hub/supervisor-connection.ts';
import { type HubConnection, openHub } from '../hub.ts';
import { isRemote, type Session } from '../session.ts';
import { follow } from './follow.ts';
import { type Followed, goesWithHub, targetsOf } from './followed.ts';
import { unconfirmed } from './unconfirmed.ts';

const unseen = 'Not confirmed gone before the record was deleted. petri sweep lists what remains.';

/** Waits out the run's namespace only on a hub that stays. Where the hub goes, its removal is the confirmation. */
export async function releaseHub<T extends Followed>(session: Session, hub: HubConnection, seen: T): Promise<T> {
  const done = ({ status }: T): boolean => isTeardownFinished(status) || isHeld(status);
  let run = isRemote(session) && !done(seen) ? await follow(hub, seen, session, done) : seen;
  if (!isHeld(run.status) && hub.credentials) session.progress('Removing', 'releasing the local hub');
  let release = await hub.close({ endedNothing: isHeld(run.status) });
  if (!release.stopped && !done(run) && !isRemote(session)) {
    const again = await openHub(session);
    try {
      if (again) run = await follow(again, run, session, done);
    } finally {
      release = (await again?.close()) ?? { ...release, stopped: true };
    }
  }
  return release.stopped || !done(run) ? { ...run, status: lastStatus(run, release) } : run;
}

/** Completes the receipt where the operator cannot: the hub has gone, or the record was deleted unseen. */
function lastStatus(run: Followed, release: Release): ExperimentStatus {
  const status: ExperimentStatus = run.status ?? { phase: 'Pending' };
  const { removed = [], pending = unconfirmed(run, release.stopped), leftovers = [] } = status.cleanup ?? {};
  const wentWithHub = (item: ReceiptItem): boolean =>
    release.stopped &&
    !isLeftForGood(item) &&
    (!item.target || targetsOf(run).some((each) => each.name === item.target && goesWithHub(each)));
  const open = [...pending, ...leftovers];
  // A run whose targets are removed waits only for its namespaces, and its finalizer keeps the record until they have gone.
  const stays = (item: ReceiptItem): boolean =>
    !wentWithHub(item) && !(areTargetsRemoved(status) && pending.includes(item));
  const left = [
    ...open.filter(stays).map((item) => (pending.includes(item) ? { ...item, reason: unseen } : item)),
    ...release.leftovers.map((reason) => ({ kind: 'Hub', name: 'local', reason })),
  ];
  const gone = open.filter((item) => !stays(item)).map((item) => ({ ...item, reason: undefined }));
  const hub = release.stopped && release.leftovers.length === 0 ? [{ kind: 'Hub', name: 'local' }] : [];
  const cleanup =
    left.length > 0
      ? ({ status: 'False', reason: 'Leftovers', message: 'Something was left behind; see the receipt.' } as const)
      : ({ status: 'True', reason: 'Removed', message: 'Everything that the run made is confirmed gone.' } as const);
  return {
    ...status,
    message: isConcluded(status) ? status.message : 'It was deleted before it had a verdict.',
    conditions: withCondition(status.conditions ?? [], { type: 'CleanedUp', ...cleanup }, Date.now()),
    timeline: { ...status.timeline, cleanedUp: new Date().toISOString() },
    cleanup: { removed: [...removed, ...gone, ...hub], pending: [], leftovers: left },
  };
}

/** A run with no workflow ends with no verdict. */
export function isConcluded(status: ExperimentStatus | undefined): boolean {
  return status?.verdict !== undefined || status?.timeline?.collected !== undefined;
}
