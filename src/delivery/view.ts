// What the operator keeps of an Application.
import { redactor } from '../api/masking/redact.ts';
import type { KubeObject } from '../kube/objects.ts';
import { isArgoFinalizer, isDeleteHookFinalizer } from './application.ts';
import { type Application, type Readiness, readinessOf } from './readiness.ts';

export type DeployedObject = { kind: string; name: string; namespace: string };

export type ApplicationView = Readiness & {
  health: string;
  /** The commit or chart version of each source. */
  revisions: string[];
  /** The images of its pods. */
  images: string[];
  /** Why the Application is not going, while it is being deleted. */
  blocker?: string;
  /** The deployed objects that run pods, hooks left out. */
  workloads: DeployedObject[];
  services: DeployedObject[];
  sync: {
    automated: boolean;
    running: boolean;
    busy: boolean;
    preSync?: { since: number; failed: boolean };
    jobsVersion?: string;
    finalized: boolean;
    deleteHooks: boolean;
  };
};

const redact = redactor();

const workloadKinds = new Set(['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet', 'Job', 'CronJob', 'Pod']);

export function applicationView(object: KubeObject): ApplicationView {
  const application = object as Application;
  const { metadata, spec, operation, status = {} } = application;
  const { finalizers = [], resourceVersion } = metadata;
  const readiness = readinessOf(application);
  const blocker = status.conditions?.find(({ type }) => type === 'DeletionError')?.message;
  const deployed = (status.resources ?? [])
    .filter(({ hook }) => !hook)
    .map(({ kind, name, namespace = spec?.destination?.namespace ?? '' }) => ({ kind, name, namespace }));
  const workloads = deployed.filter(({ kind }) => workloadKinds.has(kind));
  const running = operation !== undefined && status.operationState?.phase === 'Running';
  return {
    ...readiness,
    message: redact(readiness.message),
    health: status.health?.status ?? 'Unknown',
    revisions: status.sync?.revisions ?? [],
    images: status.summary?.images ?? [],
    blocker: blocker && redact(blocker),
    workloads,
    services: deployed.filter(({ kind }) => kind === 'Service'),
    sync: {
      automated: spec?.syncPolicy?.automated !== undefined,
      running,
      busy: operation !== undefined,
      preSync: running ? preSyncOf(application) : undefined,
      jobsVersion: workloads.some(({ kind }) => kind === 'Job') ? resourceVersion : undefined,
      finalized: finalizers.some(isArgoFinalizer),
      deleteHooks: finalizers.some(isDeleteHookFinalizer),
    },
  };
}

/** Argo CD applies nothing else of an Application until all its pre-sync hooks have succeeded. */
function preSyncOf({ status }: Application): ApplicationView['sync']['preSync'] {
  const { startedAt = '', syncResult } = status?.operationState ?? {};
  const phases = (syncResult?.resources ?? [])
    .filter(({ hookType }) => hookType === 'PreSync')
    .map(({ hookPhase }) => hookPhase);
  const failed = phases.includes('Failed') || phases.includes('Error');
  return failed || phases.includes('Running') ? { since: Date.parse(startedAt), failed } : undefined;
}
