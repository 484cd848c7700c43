import { parse } from 'yaml';
import { configMap, type OperatorConfig, operatorConfig } from '../api/config.ts';
import { experiments } from '../api/resources.ts';
import { Kube } from '../kube/client.ts';
import { userConnection } from '../kube/connect.ts';
import { hasStatus, messageOf } from '../kube/errors.ts';
import type { Credentials } from '../kube/kubeconfig.ts';
import { type KubeObject, resource } from '../kube/objects.ts';
import type { LabSession, Release } from '../lab/client.ts';
import { attach, type AttachOptions } from '../lab/kind-hub/choice.ts';
import { type LabSettings, labSettings } from '../lab/settings.ts';
import { type Context, type HubOptions, InputError } from './context.ts';
import { pushSnapshot } from './push-snapshot.ts';

export type Hub = {
  kube: Kube;
  /** Of the local hub only. */
  credentials?: Credentials;
  config(): Promise<OperatorConfig>;
  snapshot: LabSession['snapshot'];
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
  const session = await attach(settingsFor(context, options), { start: false, progress: () => undefined });
  return session && localHub(session);
}

/** The same, but starts the local hub if need be. */
export async function startHub(context: Context, options: HubOptions, start: StartOptions): Promise<Hub> {
  if (isRemote(options)) return remoteHub(context, options);
  const session = await attach(settingsFor(context, options), { ...start, start: true });
  if (!session) throw new Error('The local hub did not start.');
  return localHub(session);
}

/** For commands that have nothing to do without a hub. */
export async function withHub<T>(context: Context, options: HubOptions, work: (hub: Hub) => Promise<T>): Promise<T> {
  const hub = await openHub(context, options);
  if (!hub) throw new InputError('No local hub is running. Start one with `petri up`, or name another with --context.');
  try {
    return await work(hub);
  } finally {
    await hub.close();
  }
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

function localHub(session: LabSession): Hub {
  const kube = new Kube(session.credentials);
  const lost = new AbortController();
  void session.failure.then((cause) => {
    kube.close();
    lost.abort(new Error(cause));
  });
  let released: Promise<Release> | undefined;
  return {
    kube,
    credentials: session.credentials,
    config: configReader(kube),
    snapshot: (folder) => session.snapshot(folder),
    lost: lost.signal,
    close() {
      kube.close();
      return (released ??= session.release());
    },
  };
}

async function remoteHub(context: Context, options: HubOptions): Promise<Hub> {
  const connection = await userConnection(options).catch((error: unknown) => {
    throw new InputError(`Cannot use that hub: ${messageOf(error)}`);
  });
  const kube = new Kube(connection);
  const config = configReader(kube);
  const installed = await kube.serves(experiments).catch((error: unknown) => {
    throw new Error(`Cannot reach the hub at ${connection.server}: ${messageOf(error)}`);
  });
  if (!installed)
    throw new Error(
      `Petri is not installed on the hub at ${connection.server}. Run petri doctor${flagsFor(options, 'default')} to see what it lacks.`,
    );
  return {
    kube,
    config,
    snapshot: async (folder) => pushSnapshot(context, folder, (await config()).hub.snapshotRemote),
    lost: new AbortController().signal,
    close: async () => (kube.close(), stillThere),
  };
}

/** A user who may not read the configuration gets the defaults: the operator has the last word anyway. */
function configReader(kube: Kube): () => Promise<OperatorConfig> {
  async function read(): Promise<OperatorConfig> {
    const defaults = operatorConfig.parse({});
    const ref = { name: configMap.name, namespace: defaults.namespaces.operator };
    const stored = await kube
      .get(resource<KubeObject & { data?: Record<string, string> }>('v1', 'ConfigMap'), ref)
      .catch((error: unknown) => {
        if (!hasStatus(error, 403)) throw error;
      });
    return operatorConfig.safeParse(parse(stored?.data?.[configMap.key] ?? '{}')).data ?? defaults;
  }
  let config: Promise<OperatorConfig> | undefined;
  return () => (config ??= read());
}
