import { redactor } from '../api/redact.ts';
import type { KubeObject } from '../kube/objects.ts';

type Source = { repoURL?: string; path?: string; chart?: string; targetRevision?: string };
type Placement = { sources?: Source[]; destination?: { name?: string; server?: string; namespace?: string } };

type Application = {
  spec?: Placement;
  operation?: unknown;
  status?: {
    health?: { status?: string; message?: string };
    sync?: { status?: string; revisions?: string[]; comparedTo?: Placement };
    operationState?: { phase?: string; message?: string };
    conditions?: { type: string; message?: string }[];
    resources?: { kind: string; name: string; status?: string; health?: { status?: string; message?: string } }[];
  };
};

export type ApplicationView = {
  state: 'ready' | 'waiting' | 'stalled' | 'failed';
  message: string;
  health: string;
  /** The commit or chart version of each source. */
  revisions: string[];
  /** Why it is not going, while it is being deleted. */
  blocker?: string;
};

const redact = redactor();

/** Errors of reaching something, as against errors in the manifests. */
const passing =
  /connection (refused|reset)|code = (Unavailable|DeadlineExceeded|Canceled)|i\/o timeout|deadline exceeded|Timeout exceeded|TLS handshake timeout|unexpected EOF|too many requests|\b50[234]\b|failed to (load live state|get cluster|sync cluster)|server misbehaving/i;

/**
 * Healthy and Synced are Argo CD's starting values, so they are also what it says of an Application that rendered
 * nothing, or that it has not looked at. This asks for evidence instead.
 */
export function readinessOf(object: KubeObject): ApplicationView {
  const application = object as Application;
  const { health, sync, conditions = [] } = application.status ?? {};
  const blocker = conditions.find(({ type }) => type === 'DeletionError')?.message;
  const [state, message] = assess(application);
  return {
    state,
    message: redact(message),
    health: health?.status ?? 'Unknown',
    revisions: sync?.revisions ?? [],
    blocker: blocker && redact(blocker),
  };
}

function assess({ spec = {}, operation, status = {} }: Application): [ApplicationView['state'], string] {
  const { health, sync, operationState, conditions = [], resources = [] } = status;
  const error = conditions.find(({ type }) => type.endsWith('Error'));
  if (error) {
    const message = `Argo CD says: ${error.message?.replace(/rpc error: code = Unknown desc = /g, '')}`;
    // An InvalidSpecError is usual for a moment, until Argo CD has seen the new project and cluster.
    const final =
      error.type === 'SyncError' || (error.type === 'ComparisonError' && !passing.test(error.message ?? ''));
    return [final ? 'failed' : 'stalled', message];
  }
  const repeated = conditions.find(({ type }) => type === 'RepeatedResourceWarning');
  if (repeated)
    return ['failed', `two sources give the same object, and only the last would count: ${repeated.message}`];
  if (!sync?.comparedTo || placementOf(sync.comparedTo) !== placementOf(spec))
    return ['waiting', 'waiting for Argo CD'];

  const phase = operationState?.phase;
  if (!operation && (phase === 'Failed' || phase === 'Error'))
    return ['failed', `Argo CD could not sync: ${operationState?.message}`];
  if (operation || (phase && phase !== 'Succeeded')) {
    return ['waiting', `Argo CD is syncing${operationState?.message ? `: ${operationState.message}` : ''}`];
  }
  if (sync.status !== 'Synced') {
    const differing = resources
      .filter((each) => each.status === 'OutOfSync')
      .map(({ kind, name }) => `${kind} ${name}`);
    return [
      'waiting',
      phase && differing.length > 0 ? `still out of sync: ${differing.slice(0, 5).join(', ')}` : 'Argo CD is syncing',
    ];
  }
  if (resources.length === 0)
    return ['failed', 'its sources render no objects. Check the path, and that it holds manifests at its top level'];
  if (health?.status === 'Healthy') return ['ready', 'healthy'];
  const ailing = resources.find((each) => each.health?.status && each.health.status !== 'Healthy');
  const detail = ailing
    ? `${ailing.kind} ${ailing.name}: ${ailing.health?.message ?? ailing.health?.status}`
    : health?.message;
  return ['waiting', `the Application is ${health?.status ?? 'Unknown'}${detail ? ` (${detail})` : ''}`];
}

/** Status has no observedGeneration, so this is how to tell that it describes the present spec. */
function placementOf({ sources = [], destination = {} }: Placement): string {
  const where = [destination.name || destination.server, destination.namespace];
  return JSON.stringify([
    where,
    sources.map(({ repoURL, path, chart, targetRevision }) => [repoURL, path || '', chart || '', targetRevision || '']),
  ]);
}
