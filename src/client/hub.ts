import { configMap, localDefaults, type OperatorConfig, operatorConfig } from '../api/config/config.ts';
import { minute } from '../api/duration.ts';
import { experiments } from '../api/resources.ts';
import { Kube } from '../kube/client.ts';
import { userConnection, withProxy } from '../kube/connect.ts';
import { hasStatus } from '../kube/errors.ts';
import type { Credentials } from '../kube/kubeconfig.ts';
import { type KubeObject, resource } from '../kube/objects.ts';
import type { Connection } from '../kube/transport.ts';
import { attach } from '../local-hub/client.ts';
import type { AttachedHub, AttachOptions, Release } from '../local-hub/supervisor-connection.ts';
import { nothingOnHub } from '../manifests/resolve.ts';
import type { ValidationContext } from '../manifests/run.ts';
import { hubLookup } from '../operator/lookup.ts';
import { PushedSnapshots } from '../packaging/push-snapshot.ts';
import { InputError, messageOf } from '../system/errors.ts';
import { clearAfterDeadHub } from './dead-hub.ts';
import { hubConfigFrom } from './hub-config.ts';
import { describeUndownloaded } from './results/undownloaded-text.ts';
import type { ReleaseOptions } from '../local-hub/protocol.ts';
import { flagsFor, isRemote, type Session, settingsFor } from './session.ts';

export type HubConnection = {
  kube: Kube;
  /** Of the local hub only. */
  credentials?: Credentials;
  /** Of the local hub only: how this machine reaches one of its clusters, where pods reach that at another address. */
  credentialsFor?: AttachedHub['credentialsFor'];
  /** A target's credentials, with the proxy by which this machine reaches it. */
  routed(credentials: Credentials): Credentials;
  config(): Promise<OperatorConfig>;
  snapshot: AttachedHub['snapshot'];
  /** Of a shared hub only. */
  snapshots?: PushedSnapshots;
  /** Fires, with the cause, if the local hub dies. */
  lost: AbortSignal;
  /** Releases the hub. A local hub that nothing else needs is gone by the time this resolves. */
  close(options?: ReleaseOptions): Promise<Release>;
};

/** There is no such hub, or the hub has no record of that name. */
export class NotFoundError extends InputError {}

export type StartOptions = Omit<AttachOptions, 'start'>;

const stillThere: Release = { stopped: false, removed: [], leftovers: [] };

/** The hub that the session names, or the local one if it is running. Never the user's current context. */
export async function openHub(session: Session): Promise<HubConnection | undefined> {
  if (isRemote(session)) return remoteHub(session);
  return withDeadHubCleared(session, await openLocalHub(session, session.reportLeftovers));
}

/** Leaves alone what an earlier hub left on `existing` clusters. */
export async function openLocalHub(
  session: Session,
  leftBehind?: AttachOptions['leftBehind'],
): Promise<HubConnection | undefined> {
  const attached = await attach(settingsFor(session), { start: false, progress: () => undefined, leftBehind });
  return attached && localHub(session, attached);
}

async function withDeadHubCleared<T extends HubConnection | undefined>(session: Session, hub: T): Promise<T> {
  try {
    const { removed, leftovers } = await clearAfterDeadHub(settingsFor(session), { hub: hub?.kube });
    for (const line of removed) session.notify(`Removed what an earlier hub left: ${line}`);
    if (leftovers.length > 0) session.reportLeftovers(leftovers);
    return hub;
  } catch (error) {
    await hub?.close();
    throw error;
  }
}

/** The same, but starts the local hub if need be. */
export async function startHub(session: Session, start: StartOptions): Promise<HubConnection> {
  if (isRemote(session)) return remoteHub(session);
  const attached = await attach(settingsFor(session), { ...start, start: true });
  if (!attached) throw new Error('The local hub did not start.');
  return withDeadHubCleared(session, localHub(session, attached));
}

/** For commands that have nothing to do without a hub. */
export async function withHub<T>(session: Session, work: (hub: HubConnection) => Promise<T>): Promise<T> {
  const hub = await openHub(session);
  if (!hub) throw await noHub(session);
  try {
    return await work(hub);
  } finally {
    await hub.close();
  }
}

export async function noHub(session: Session): Promise<NotFoundError> {
  const saved = await describeUndownloaded(settingsFor(session).stateDir);
  const advice = 'Start one with `petri up`, or name another with --context.';
  return new NotFoundError(`No local hub is running. ${advice}\n${saved}`.trimEnd());
}

function localHub(session: Session, attached: AttachedHub): HubConnection {
  const kube = new Kube(attached.credentials, { retryMs: 10 * minute });
  const lost = new AbortController();
  void attached.failure.then((cause) => {
    kube.close();
    lost.abort(new Error(cause));
  });
  async function release(options?: ReleaseOptions): Promise<Release> {
    const own = await attached.release(options);
    if (!own.stopped) return own;
    const outside = await clearAfterDeadHub(settingsFor(session), {});
    if (outside.leftovers.length > 0) session.reportLeftovers(outside.leftovers);
    const leftovers = [...own.leftovers, ...outside.leftovers];
    return { stopped: true, removed: [...own.removed, ...outside.removed], leftovers };
  }
  let released: Promise<Release> | undefined;
  return {
    kube,
    credentials: attached.credentials,
    credentialsFor: (cluster) => attached.credentialsFor(cluster),
    routed: (credentials) => credentials,
    config: configReader(kube, session),
    snapshot: (folder) => attached.snapshot(folder),
    lost: lost.signal,
    close(options) {
      kube.close();
      return (released ??= release(options));
    },
  };
}

export function remoteConnection(session: Session): Promise<Connection> {
  return userConnection(session).catch((error: unknown) => {
    throw new InputError(`Cannot use that hub: ${messageOf(error)}`);
  });
}

async function remoteHub(session: Session): Promise<HubConnection> {
  const connection = await remoteConnection(session);
  const kube = new Kube(connection, { retryMs: minute });
  const config = configReader(kube, session);
  const installed = await kube.serves(experiments).catch((error: unknown) => {
    throw new Error(`Cannot reach the hub at ${connection.server}: ${messageOf(error)}`);
  });
  if (!installed)
    throw new Error(
      `Petri is not installed on the hub at ${connection.server}. Run petri doctor${flagsFor(session, 'default')} to see what it lacks.`,
    );
  const remote = async (): Promise<string | undefined> => (await config()).hub.snapshotRemote;
  const snapshots = new PushedSnapshots(
    { env: session.env, warn: session.notify },
    { kube, server: connection.server, remote },
  );
  let closed: Promise<Release> | undefined;
  return {
    kube,
    routed: (credentials) => withProxy(credentials, session.env),
    config,
    snapshots,
    snapshot: (folder) => snapshots.push(folder),
    lost: new AbortController().signal,
    close: () => (closed ??= snapshots.removeUnused().then(() => (kube.close(), stillThere))),
  };
}

/** A user who may not read the configuration gets the defaults: the operator has the last word anyway. */
function configReader(kube: Kube, { notify }: Session): () => Promise<OperatorConfig> {
  async function read(): Promise<OperatorConfig> {
    const defaults = operatorConfig.parse({});
    const ref = { name: configMap.name, namespace: defaults.namespaces.operator };
    const stored = await kube
      .get(resource<KubeObject & { data?: Record<string, string> }>('v1', 'ConfigMap'), ref)
      .catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
      });
    return hubConfigFrom(stored?.data?.[configMap.key], (message) => notify(`warning: ${message}`, 'warning'));
  }
  let config: Promise<OperatorConfig> | undefined;
  return () => (config ??= read());
}

/** Gives `work` the Components, templates and configuration that a run would find. A hub that is not running has none. */
export async function withHubContext<T>(
  session: Session,
  namespace: string,
  work: (context: ValidationContext, kube: Kube | undefined) => Promise<T>,
): Promise<T> {
  const hub = await openHub(session);
  try {
    const lookup = hub ? hubLookup(hub.kube, namespace) : nothingOnHub;
    return await work({ lookup, config: (await hub?.config()) ?? localDefaults() }, hub?.kube);
  } finally {
    await hub?.close({ endedNothing: true });
  }
}
