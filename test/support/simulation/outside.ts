// Everyone but the operator: Argo CD, Argo Workflows, the namespace controller, the cloud and the user.
import { annotations, labels } from '../../../src/api/names.ts';
import { refreshAnnotation } from '../../../src/delivery/application.ts';
import type { KubeObject } from '../../../src/kube/objects.ts';
import { syncedStatus } from '../experiments.ts';
import type { Scene } from './scene.ts';

type Move = () => void;

/** What the well-behaved systems could do next. Each gets done in the end. */
export function duties(sim: Scene): Move[] {
  const moves: Move[] = [];
  for (const object of sim.hub.objects.values()) {
    if (object.metadata.labels?.[labels.uid] !== sim.uid) continue;
    const move =
      object.kind === 'Application'
        ? argoCd(sim, object)
        : object.kind === 'Workflow'
          ? argoWorkflows(sim, object)
          : namespaceController(sim, object);
    if (move) moves.push(move);
  }
  for (const [name, { state }] of sim.provider.clusters) {
    if (state === 'deleting') moves.push(() => sim.provider.move(name, 'gone'));
    if (state === 'creating' && sim.fate !== 'cluster hangs')
      moves.push(() => sim.provider.move(name, sim.fate === 'cluster fails' ? 'failed' : 'ready'));
  }
  return moves;
}

function argoCd(
  { hub, fate, healthy }: Scene,
  { kind, metadata, spec, status, operation }: KubeObject,
): Move | undefined {
  const { destination, project } = spec as { destination: { name?: string }; project: string };
  if (metadata.deletionTimestamp) {
    const registered = destination.name && hub.get('Secret', { namespace: 'argocd', name: destination.name });
    const blocked =
      !hub.get('AppProject', { namespace: 'argocd', name: project }) || (fate === 'app sticks' && registered);
    return blocked ? undefined : () => hub.patch(kind, metadata, { metadata: { finalizers: [] } });
  }
  if (operation) {
    const annotations = { [refreshAnnotation]: null };
    return () => {
      healthy.delete(metadata.name);
      hub.patch(kind, metadata, {
        metadata: { annotations },
        operation: null,
        status: syncedStatus(spec, 'Progressing'),
      });
    };
  }
  if (!status) return () => hub.patch(kind, metadata, { status: syncedStatus(spec, 'Progressing') });
  if (fate === 'app hangs' || healthy.has(metadata.name)) return undefined;
  if (fate === 'app is empty')
    return (status as { resources: [] }).resources.length
      ? () => hub.patch(kind, metadata, { status: { ...syncedStatus(spec), resources: [] } })
      : undefined;
  return () => {
    healthy.add(metadata.name);
    hub.patch(kind, metadata, { status: syncedStatus(spec) });
  };
}

function argoWorkflows(sim: Scene, { kind, metadata, spec, status }: KubeObject): Move | undefined {
  const phase = (status as { phase?: string } | undefined)?.phase;
  const become = (next: string) => () => {
    if (next === 'Succeeded') sim.succeeded.add(metadata.uid!);
    sim.hub.patch(kind, metadata, { status: { phase: next } });
  };
  if (!phase) return become('Running');
  if (phase !== 'Running') return undefined;
  if ((spec as { shutdown?: string }).shutdown) return become('Failed');
  return sim.fate === 'workflow hangs' ? undefined : become(sim.fate === 'workflow fails' ? 'Failed' : 'Succeeded');
}

function namespaceController({ hub }: Scene, { kind, metadata }: KubeObject): Move | undefined {
  if (kind !== 'Namespace' || !metadata.deletionTimestamp) return undefined;
  return () => {
    for (const inside of hub.objects.values())
      if (inside.metadata.namespace === metadata.name) hub.remove(inside.kind, inside.metadata);
    hub.patch(kind, metadata, { metadata: { finalizers: [] } });
  };
}

/** What a user, or bad luck, might do at any moment. */
export function meddling(sim: Scene): Move[] {
  const { hub, ref, provider } = sim;
  if (!sim.experiment) return [];
  const edit = (patch: object) => () => hub.patch('Experiment', ref, patch);
  const workflow = hub.all('Workflow').find(({ metadata }) => metadata.labels?.[labels.uid] === sim.uid);
  const [cluster] = provider.clusters;
  const moves = [
    edit({ metadata: { labels: { touched: String(hub.version) } } }),
    edit({ spec: { ttl: '400h' } }),
    edit({ spec: { ttl: sim.pick(['0s', '20s', '3m']) } }),
    edit({ metadata: { annotations: { [annotations.end]: 'test' } } }),
    () => hub.remove('Experiment', ref),
  ];
  const round = (sim.experiment.spec.round ?? 1) + 1;
  for (const pauseAfter of ['deploy', 'workflow'])
    moves.push(edit({ metadata: { annotations: { [annotations.pauseAfter]: pauseAfter } }, spec: { round } }));
  if (workflow) moves.push(() => replaceWorkflow(sim, workflow));
  if (cluster?.[1].state === 'ready') {
    moves.push(() => {
      cluster[1].token = `rotated-secret-${hub.version}`;
      provider.move(cluster[0], 'ready');
    });
    moves.push(() => {
      // Until status has it, the operator cannot tell a cluster that went from one that never came.
      if (!sim.experiment?.status?.targets?.find(({ name }) => name === cluster[1].id.target)?.endpoint) sim.excused++;
      provider.move(cluster[0], 'gone');
    });
  }
  return moves;
}

/** Deletes the run's Workflow, and may put a successful impostor, labels and all, in its place. */
function replaceWorkflow(sim: Scene, workflow: KubeObject) {
  const recorded = sim.experiment?.status?.workflowStatus?.uid !== undefined;
  const terminating = sim.hub.get('Namespace', { name: workflow.metadata.namespace! })?.metadata.deletionTimestamp;
  sim.hub.remove('Workflow', workflow.metadata);
  if (!recorded) sim.excused++;
  else if (!terminating && sim.chance(0.5)) sim.hub.create({ ...workflow, status: { phase: 'Succeeded' } });
}
