// Which objects a run has, and what they are called. It follows from the Experiment alone, so a restart finds the same.
import type { OperatorConfig } from '../../api/config/config.ts';
import { isShared } from '../../api/experiment/cluster.ts';
import { bundleOf, type Experiment, ownerFor } from '../../api/experiment/experiment.ts';
import { isAdmitted } from '../../api/experiment/status.ts';
import type { Target } from '../../api/experiment/target.ts';
import { annotations, childName, type Owner, runNamespace } from '../../api/names.ts';
import { type Components, deliveriesOf, type Delivery, separateDeliveries } from '../../delivery/deliveries.ts';
import { pinned } from '../../delivery/pins.ts';
import type { ChildId } from '../../lifecycle/experiment/observed.ts';
import { workflowName } from '../../workflows/render.ts';

export type ApplicationPlan = {
  name: string;
  namespace: string;
  delivery: Delivery;
  /** The Application that this one and its siblings replace. */
  replaces?: string;
};

export type TargetPlan = {
  spec: Target;
  shared: boolean;
  project: string;
  /** The default one first. */
  namespaces: [string, ...string[]];
  applications: ApplicationPlan[];
};

export type DesiredObjects = { owner: Owner; namespace: string; targets: TargetPlan[]; children: ChildId[] };

/** Helm's limit for a release, which Argo CD names after the Application. */
const applicationNameLimit = 53;

export function desiredObjectsOf(experiment: Experiment, config: OperatorConfig): DesiredObjects {
  const owner = ownerFor(experiment);
  const namespace = runNamespace(owner);
  const { status } = experiment;
  // Until a new round has been admitted, its sources may be such that nothing can be made of them.
  const isUnchecked = status?.timeline?.restarted !== undefined && !isAdmitted(status);
  const components = bundleOf(experiment).components.map((each) =>
    isUnchecked ? { ...each, spec: { ...each.spec, sources: [] } } : each,
  );
  const separated = experiment.status?.separated?.map(({ application }) => application) ?? [];
  const pins = experiment.metadata.annotations?.[annotations.pins];
  const targets = experiment.spec.targets.map((spec) => planTarget(owner, spec, { components, separated, pins }));
  const argocd = config.namespaces.argocd;

  const onHub = targets.filter(({ spec }) => spec.cluster.type === 'hub').flatMap((target) => target.namespaces);
  const projects = targets.filter(({ applications }) => applications.length > 0).map(({ project }) => project);
  const children: ChildId[] = [
    ...[...new Set([namespace, ...onHub])].map((name): ChildId => ({ role: 'namespace', kind: 'Namespace', name })),
    ...[...new Set(projects)].map((name): ChildId => ({
      role: 'project',
      kind: 'AppProject',
      name,
      namespace: argocd,
    })),
  ];
  for (const { spec, applications } of targets) {
    const target = spec.name;
    if (spec.cluster.type !== 'hub' && spec.cluster.borrowFrom === undefined) {
      children.push({
        role: 'registration',
        kind: 'Secret',
        name: registrationName(owner, target),
        namespace: argocd,
        target,
      });
    }
    children.push({ role: 'kubeconfig', kind: 'Secret', name: kubeconfigName(target), namespace, target });
    for (const name of new Set(applications.flatMap((each) => [each.replaces ?? each.name, each.name])))
      children.push({ role: 'application', kind: 'Application', name, namespace: argocd, target });
  }
  if (experiment.spec.workflow)
    children.push({ role: 'workflow', kind: 'Workflow', name: workflowName(experiment), namespace });
  return { owner, namespace, targets, children };
}

export function registrationName(owner: Owner, target: string): string {
  return childName(owner, [target]);
}

export function kubeconfigName(target: string): string {
  return `${target}-kubeconfig`;
}

export function targetPlan({ targets }: DesiredObjects, name: string | undefined): TargetPlan {
  const found = targets.find(({ spec }) => spec.name === name);
  if (!found) throw new Error(`the run has no target "${name}"`);
  return found;
}

export function repositoriesOf(targets: TargetPlan[]): string[] {
  return [
    ...new Set(
      targets.flatMap(({ applications }) =>
        applications.flatMap(({ delivery }) => delivery.sources.map(({ repoURL }) => repoURL)),
      ),
    ),
  ];
}

type Choices = { components: Components; separated: string[]; pins: string | undefined };

function planTarget(owner: Owner, spec: Target, { components, separated, pins }: Choices): TargetPlan {
  const { type } = spec.cluster;
  const shared = isShared(type);
  const home = type === 'hub' ? runNamespace(owner) : shared ? childName(owner, [spec.name]) : 'default';
  // On a shared cluster the name that a component asks for may be anyone's, so it gets one of the run's own.
  const place = (wanted: string | undefined): string =>
    wanted === undefined ? home : shared ? childName(owner, [spec.name, wanted]) : wanted;
  const applications = deliveriesOf(spec, components).flatMap((delivery, index): ApplicationPlan[] => {
    const group = `${delivery.namespace ?? 'default'}-${index}`;
    const name = childName(owner, index === 0 ? [spec.name] : [spec.name, group], applicationNameLimit);
    const namespace = place(delivery.namespace);
    if (!separated.includes(name)) return [{ name, namespace, delivery: pinned(delivery, pins) }];
    return separateDeliveries(spec, components, delivery.namespace).map((part, position) => ({
      name: childName(owner, [spec.name, group, String(position)], applicationNameLimit),
      namespace,
      delivery: pinned(part, pins),
      replaces: name,
    }));
  });
  const others = new Set(applications.map(({ namespace }) => namespace).filter((namespace) => namespace !== home));
  return {
    spec,
    shared,
    project: childName(owner, shared ? ['shared'] : []),
    namespaces: [home, ...others],
    applications,
  };
}
