import { configMap, type OperatorConfig, operatorConfig } from '../api/config/config.ts';
import { experiments } from '../api/resources.ts';
import type { Context, HubOptions } from '../cli/context.ts';
import { printable } from '../cli/output/terminal.ts';
import { describeUndownloaded } from '../cli/output/undownloaded.ts';
import { Kube } from '../kube/client.ts';
import { userConnection } from '../kube/connect.ts';
import { hasStatus } from '../kube/errors.ts';
import type { Credentials } from '../kube/kubeconfig.ts';
import { type KubeObject, resource } from '../kube/objects.ts';
import { attach, type AttachOptions } from '../local-hub/choice.ts';
import type { LabSession, Release } from '../local-hub/client.ts';
import { type LabSettings, labSettings } from '../local-hub/settings.ts';
import { PushedSnapshots } from '../packaging/push-snapshot.ts';
import { InputError, messageOf } from '../system/errors.ts';
import { clearAfterDeadHub } from './dead-hub.ts';
import { hubConfigFrom } from './hub-config.ts';

export type Hub = {
  kube: Kube;
  /** Of the local hub only. */
  credentials?: Credentials;
  config(): Promise<OperatorConfig>;
  snapshot: LabSession['snapshot'];
  /** Of a shared hub only. */
  snapshots?: PushedSnapshots;
  /** Fires, with the cause, if the local hub dies. */
  lost: AbortSignal;
  /** Lets go of the hub. A local one that nothing else needs is gone by the time this resolves. */
  close(): Promise<Release>;
};

export type StartOptions = Omit<AttachOptions, 'start'>;

const stillThere: Release = { stopped: false, removed: [], leftovers: [] };

export function isRemote({ context, kubeconfig }: HubOptions): boolean {
  return context !== undefined || kubeconfig !== undefined;
}

export function settingsFor({ env }: Context, { offline }: HubOptions): LabSettings {
  return labSettings(offline ? { ...env, PETRI_OFFLINE: '1' } : env);
}

/** The hub that the flags name, or the local one if it is running. Never the user's current context. */
export async function openHub(context: Context, options: HubOptions): Promise<Hub | undefined> {
  if (isRemote(options)) return remoteHub(context, options);
  return withDeadHubCleared(context, await openLocalHub(context, options, context.reportLeftovers));
}

/** Leaves alone what an earlier hub left on `existing` clusters. */
export async function openLocalHub(
  context: Context,
  options: HubOptions,
  leftBehind?: AttachOptions['leftBehind'],
): Promise<Hub | undefined> {
  const session = await attach(settingsFor(context, options), { start: false, progress: () => undefined, leftBehind });
  return session && localHub(context, session);
}

async function withDeadHubCleared<T extends Hub | undefined>(context: Context, hub: T): Promise<T> {
  try {
    const { removed, leftovers } = await clearAfterDeadHub(settingsFor(context, {}).stateDir, { hub: hub?.kube });
    for (const line of removed) context.stderr.write(`Removed what an earlier hub left: ${printable(line)}\n`);
    if (leftovers.length > 0) context.reportLeftovers?.(leftovers);
    return hub;
  } catch (error) {
    await hub?.close();
    throw error;
  }
}

/** The same, but starts the local hub if need be. */
export async function startHub(context: Context, options: HubOptions, start: StartOptions): Promise<Hub> {
  if (isRemote(options)) return remoteHub(context, options);
  const session = await attach(settingsFor(context, options), { ...start, start: true });
  if (!session) throw new Error('The local hub did not start.');
  return withDeadHubCleared(context, localHub(context, session));
}

/** For commands that have nothing to do without a hub. */
export async function withHub<T>(context: Context, options: HubOptions, work: (hub: Hub) => Promise<T>): Promise<T> {
  const hub = await openHub(context, options);
  if (!hub) throw await noHub(context, options);
  try {
    return await work(hub);
  } finally {
    await hub.close();
  }
}

export async function noHub(context: Context, options: HubOptions): Promise<InputError> {
  const saved = await describeUndownloaded(settingsFor(context, options).stateDir);
  const advice = 'Start one with `petri up`, or name another with --context.';
  return new InputError(`No local hub is running. ${advice}\n${saved}`.trimEnd());
}

/** The flags that make a printed command reach the same hub and namespace. */
export function flagsFor({ context, kubeconfig }: HubOptions, namespace: string): string {
  const quoted = (text: string): string =>
    /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
  const flags = {
    '--kubeconfig': kubeconfig,
    '--context': context,
    '-n': namespace === 'default' ? undefined : namespace,
  };
  return Object.entries(flags)
    .map(([flag, value]) => (value === undefined ? '' : ` ${flag} ${quoted(value)}`))
    .join('');
}

function localHub(context: Context, session: LabSession): Hub {
  const kube = new Kube(session.credentials);
  const lost = new AbortController();
  void session.failure.then((cause) => {
    kube.close();
    lost.abort(new Error(cause));
  });
  async function release(): Promise<Release> {
    const own = await session.release();
    if (!own.stopped) return own;
    const outside = await clearAfterDeadHub(settingsFor(context, {}).stateDir, {});
    if (outside.leftovers.length > 0) context.reportLeftovers?.(outside.leftovers);
    const leftovers = [...own.leftovers, ...outside.leftovers];
    return { stopped: true, removed: [...own.removed, ...outside.removed], leftovers };
  }
  let released: Promise<Release> | undefined;
  return {
    kube,
    credentials: session.credentials,
    config: configReader(kube, context),
    snapshot: (folder) => session.snapshot(folder),
    lost: lost.signal,
    close() {
      kube.close();
      return (released ??= release());
    },
  };
}

async function remoteHub(context: Context, options: HubOptions): Promise<Hub> {
  const connection = await userConnection(options).catch((error: unknown) => {
    throw new InputError(`Cannot use that hub: ${messageOf(error)}`);
  });
  const kube = new Kube(connection);
  const config = configReader(kube, context);
  const installed = await kube.serves(experiments).catch((error: unknown) => {
    throw new Error(`Cannot reach the hub at ${connection.server}: ${messageOf(error)}`);
  });
  if (!installed)
    throw new Error(
      `Petri is not installed on the hub at ${connection.server}. Run petri doctor${flagsFor(options, 'default')} to see what it lacks.`,
    );
  const remote = async (): Promise<string | undefined> => (await config()).hub.snapshotRemote;
  const snapshots = new PushedSnapshots(context, { kube, server: connection.server, remote });
  let closed: Promise<Release> | undefined;
  return {
    kube,
    config,
    snapshots,
    snapshot: (folder) => snapshots.push(folder),
    lost: new AbortController().signal,
    close: () => (closed ??= snapshots.removeUnused().then(() => (kube.close(), stillThere))),
  };
}

/** A user who may not read the configuration gets the defaults: the operator has the last word anyway. */
function configReader(kube: Kube, { stderr }: Context): () => Promise<OperatorConfig> {
  async function read(): Promise<OperatorConfig> {
    const defaults = operatorConfig.parse({});
    const ref = { name: configMap.name, namespace: defaults.namespaces.operator };
    const stored = await kube
      .get(resource<KubeObject & { data?: Record<string, string> }>('v1', 'ConfigMap'), ref)
      .catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
      });
    return hubConfigFrom(stored?.data?.[configMap.key], (message) => stderr.write(`warning: ${printable(message)}\n`));
  }
  let config: Promise<OperatorConfig> | undefined;
  return () => (config ??= read());
}
