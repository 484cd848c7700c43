// Whether an Application is deployed, by what Argo CD says of it.
import type { KubeObject } from '../kube/objects.ts';
import { refreshAnnotation } from './application.ts';

type Source = { repoURL?: string; path?: string; chart?: string; targetRevision?: string };
type Placement = { sources?: Source[]; destination?: { name?: string; server?: string; namespace?: string } };
type Health = { status?: string; message?: string };
type Condition = { type: string; message?: string };

export type Application = KubeObject & {
  spec?: Placement & { syncPolicy?: { automated?: { selfHeal?: boolean } } };
  operation?: unknown;
  status?: {
    health?: Health;
    sync?: { status?: string; revisions?: string[]; comparedTo?: Placement };
    reconciledAt?: string;
    summary?: { images?: string[] };
    operationState?: {
      phase?: string;
      message?: string;
      startedAt?: string;
      finishedAt?: string;
      retryCount?: number;
      operation?: { sync?: { autoHealAttemptsCount?: number } };
      syncResult?: { revisions?: string[]; resources?: { hookType?: string; hookPhase?: string }[] };
    };
    conditions?: Condition[];
    resources?: { kind: string; name: string; namespace?: string; hook?: boolean; status?: string; health?: Health }[];
  };
};

type Stall = { cause: 'source' | 'render' | 'drift' | 'other'; refreshes?: number };

export type Readiness = {
  state: 'ready' | 'waiting' | 'stalled' | 'failed';
  message: string;
  stall?: Stall & { refreshing: boolean };
};

const unknownHost = /no such host|could not resolve host|name or service not known|network is unreachable/i;
const unreachable =
  /connection (refused|reset|timed out)|code = (Unavailable|DeadlineExceeded|Canceled)|i\/o timeout|deadline exceeded|Timeout exceeded|TLS handshake timeout|(unexpected|early|:) EOF|too ?many ?requests|(status( code)?|error|HTTP)\W{1,3}(429|50[0234])\b|\b50[0234] (Internal Server Error|Bad Gateway|Service Unavailable|Gateway Time)|server misbehaving|no route to host|failed to connect|hung up unexpectedly|RPC failed|empty reply/i;
const targetUnreachable =
  /failed to (load live state|get cluster|sync cluster|calculate diff)|error calculating server side diff/i;
/** What the API server or the AppProject will refuse however often the sync is tried. */
const invalid = / is invalid|field not declared in schema|failed to create typed patch|is not permitted in project/;

const waiting = (message: string): Readiness => ({ state: 'waiting', message });
const failed = (message: string): Readiness => ({ state: 'failed', message });

/**
 * Healthy and Synced are Argo CD's starting values, so they are also what it says of an Application that rendered
 * nothing, or that it has not looked at. This asks for evidence instead.
 */
export function readinessOf(application: Application): Readiness {
  const readiness = lastReadinessOf(application);
  // Status may still be that of the spec before an update.
  return isRefreshing(application) && !readiness.stall ? waiting('waiting for Argo CD') : readiness;
}

function isRefreshing({ metadata }: Application): boolean {
  return metadata.annotations?.[refreshAnnotation] !== undefined;
}

function lastReadinessOf(application: Application): Readiness {
  const { spec = {}, status: { sync, health, resources = [] } = {} } = application;
  const complaint = complaintOf(application);
  if (complaint) return complaint;
  if (!sync?.comparedTo || placementOf(sync.comparedTo) !== placementOf(spec)) return waiting('waiting for Argo CD');
  const unfinished = operationOf(application) ?? (sync.status === 'Synced' ? undefined : driftOf(application));
  if (unfinished) return unfinished;
  if (resources.length === 0)
    return failed('its sources render no objects. Check the path, and that it holds manifests at its top level');
  if (isHealthy(health)) return { state: 'ready', message: 'healthy' };
  const ailing = resources.find((each) => each.health?.status && !isHealthy(each.health));
  const detail = ailing
    ? `${ailing.kind} ${ailing.name}: ${ailing.health?.message ?? ailing.health?.status}`
    : health?.message;
  return waiting(`the Application is ${health?.status ?? 'Unknown'}${detail ? ` (${detail})` : ''}`);
}

/** An Application is Suspended when its manifests suspend a CronJob or the like, and all else is healthy. */
function isHealthy(health: Health | undefined): boolean {
  return health?.status === 'Healthy' || health?.status === 'Suspended';
}

function stalled(application: Application, message: string, stall: Stall): Readiness {
  return { state: 'stalled', message, stall: { ...stall, refreshing: isRefreshing(application) } };
}

function complaintOf(application: Application): Readiness | undefined {
  const conditions = application.status?.conditions ?? [];
  const error = conditions.find(({ type }) => type.endsWith('Error'));
  if (error) {
    const message = `Argo CD says: ${error.message?.replace(/rpc error: code = Unknown desc = /g, '')}`;
    return error.type === 'SyncError' ? failed(message) : stalled(application, message, stallOf(error));
  }
  const warning = (type: string): string | undefined => conditions.find((each) => each.type === type)?.message;
  const [repeated, excluded] = [warning('RepeatedResourceWarning'), warning('ExcludedResourceWarning')];
  if (repeated) return failed(`two sources give the same object, and only the last would count: ${repeated}`);
  return excluded === undefined
    ? undefined
    : failed(
        `Argo CD would leave an object out: ${excluded}. Argo CD never applies Events and Leases, nor the kinds that resource.exclusions in argocd-cm lists`,
      );
}

/** No list of passing errors is complete, so Argo CD gets a few more tries even at what looks like the manifests' fault. */
function stallOf({ type, message = '' }: Condition): Stall {
  // An InvalidSpecError is usual for a moment, until Argo CD has seen the new project and cluster.
  if (type !== 'ComparisonError') return { cause: 'other' };
  if (targetUnreachable.test(message)) return { cause: 'other', refreshes: invalid.test(message) ? 5 : undefined };
  // Nine refreshes span about 25 seconds, and five about two.
  if (unknownHost.test(message)) return { cause: 'source', refreshes: 9 };
  return unreachable.test(message) ? { cause: 'source' } : { cause: 'render', refreshes: 5 };
}

function operationOf({ operation, status }: Application): Readiness | undefined {
  const { phase, message = '', retryCount = 0 } = status?.operationState ?? {};
  const hopeless = operation ? retryCount >= 3 && invalid.test(message) : phase === 'Failed' || phase === 'Error';
  if (hopeless) return failed(`Argo CD could not sync: ${message.replace(/\. Retrying attempt #.*/, '')}`);
  if (!operation && (!phase || phase === 'Succeeded')) return undefined;
  return waiting(`Argo CD is syncing${message ? `: ${message}` : ''}`);
}

/**
 * A webhook or a controller may keep changing a field that the manifests set. Helm and kubectl would call such an
 * object installed, and so does this, once the manifests were applied and self-heal has had its turn.
 */
function driftOf(application: Application): Readiness | undefined {
  const { sync, operationState: last, reconciledAt = '', resources = [] } = application.status ?? {};
  const differing = resources.filter((each) => each.status === 'OutOfSync');
  if (!last?.phase || differing.length === 0) return waiting('Argo CD is syncing');
  const names = differing.slice(0, 5).map(({ kind, name }) => `${kind} ${name}`);
  const message = `still out of sync: ${names.join(', ')}`;
  const applied = last.syncResult?.revisions?.join() === sync?.revisions?.join();
  const healing = application.spec?.syncPolicy?.automated?.selfHeal && !last.operation?.sync?.autoHealAttemptsCount;
  const missing = differing.find(({ health }) => health?.status === 'Missing');
  if (missing && !application.spec?.syncPolicy?.automated)
    return failed(`${missing.kind} ${missing.name} has been deleted. To put it back, deploy again`);
  if (!applied || healing || missing) return waiting(message);
  // Health that dates from before the sync's end may not cover what the sync created.
  return reconciledAt > (last.finishedAt ?? '') ? undefined : stalled(application, message, { cause: 'drift' });
}

/** Status has no observedGeneration, so this is how to tell that it describes the present spec. */
function placementOf({ sources = [], destination = {} }: Placement): string {
  const where = [destination.name || destination.server, destination.namespace];
  return JSON.stringify([
    where,
    sources.map(({ repoURL, path, chart, targetRevision }) => [repoURL, path || '', chart || '', targetRevision || '']),
  ]);
}
