import { Kube } from '../../kube/client.ts';
import { remoteConnection } from '../hub.ts';
import { isRemote, type Session, settingsFor } from '../session.ts';
import type { Finding } from './finding.ts';
import { examineHub } from './hub.ts';
import { examineMachine } from './machine.ts';

/** Checks the hub that the session names, or else this machine. */
export async function examineHubOrMachine(session: Session): Promise<Finding[]> {
  if (!isRemote(session)) return examineMachine(settingsFor(session));
  const hub = new Kube(await remoteConnection(session));
  return examineHub(hub, session.namespace ?? 'default', session.env).finally(() => hub.close());
}
