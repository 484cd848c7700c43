// The objects that a run creates on the hub. `petri plan` prints the very same.
import { type OperatorConfig, workflowRole } from '../../api/config/config.ts';
import { bundleOf, type Experiment, timeoutOf } from '../../api/experiment/experiment.ts';
import { group, labels, labelValue, type Owner, ownerMetadata, shortHash } from '../../api/names.ts';
import { type Destination, hubServer, renderApplication } from '../../delivery/application.ts';
import { renderClusterSecret } from '../../delivery/cluster-secret.ts';
import { renderProject } from '../../delivery/project.ts';
import { formatKubeconfig, kubeconfigOf } from '../../kube/kubeconfig.ts';
import type { KubeObject, ObjectMeta } from '../../kube/objects.ts';
import type { ChildId } from '../../lifecycle/experiment/observed.ts';
import { borrowerLabel } from '../../providers/isolation.ts';
import { type ClusterAccess, type Provider, TerminalError } from '../../providers/provider.ts';
import { messageOf } from '../../system/errors.ts';
import type { ServiceAddresses } from '../../workflows/k6/services.ts';
import { renderWorkflow } from '../../workflows/render.ts';
import { requestFor } from './clusters.ts';
import {
  type DesiredObjects,
  kubeconfigName,
  registrationName,
  repositoriesOf,
  type TargetPlan,
  targetPlan,
} from './desired-objects.ts';
import { namespaceObjects } from './isolation.ts';

export const credentialsAnnotation = `${group}/credentials`;

/** On a project and an Application: a hash of what the object was made from, by which a later round sees a change. */
export const inputsAnnotation = `${group}/inputs`;

export type Scene = {
  experiment: Experiment;
  desired: DesiredObjects;
  config: OperatorConfig;
  /** The address of each Service that the workflow's k6 steps name. */
  services?: ServiceAddresses;
  /** The addresses from which the hub's node ports reach a `hub` target's pods. */
  nodeRanges?: string[];
  /** Throws while the cluster is not ready. */
  access(target: string): ClusterAccess;
  provider(target: TargetPlan): Provider;
  /** The Experiment that registered this target's cluster: this one, or the one that it borrows from. */
  registrant(target: TargetPlan): Owner;
};

/** `support` must exist before `object`. It lives in the run's namespace, goes with it, and is not watched. */
export type Rendered = { object: KubeObject; support: KubeObject[] };

export function renderChild(scene: Scene, child: ChildId): Rendered {
  const ofOwner = ownerMetadata(scene.desired.owner, child.target);
  const metadata = {
    name: child.name,
    namespace: child.namespace,
    ...ofOwner,
    labels: { ...ofOwner.labels, [labels.role]: child.role },
  };
  const inputs = inputsOf(scene.desired, child);
  if (inputs) metadata.annotations[inputsAnnotation] = inputs;
  switch (child.role) {
    case 'namespace':
      return { object: namespace(scene, metadata), support: [] };
    case 'project':
      return { object: project(scene, metadata), support: [] };
    case 'registration':
      return { object: secret(scene, child, metadata), support: [] };
    case 'kubeconfig':
      return { object: secret(scene, child, metadata), support: [...groundwork(scene), ...authorsBinding(scene)] };
    case 'application':
      return application(scene, targetPlan(scene.desired, child.target), metadata);
    case 'workflow':
      return workflow(scene, metadata);
  }
}

/** The value of `inputsAnnotation`, for the children that have one. */
export function inputsOf({ targets }: DesiredObjects, { role, name, target }: ChildId): string | undefined {
  if (role === 'project')
    return shortHash(JSON.stringify([repositoriesOf(targets), targets.map(({ namespaces }) => namespaces)]));
  if (role !== 'application') return undefined;
  const { spec, applications } = targets.find((each) => each.spec.name === target) ?? {};
  return shortHash(JSON.stringify([spec?.selfHeal, applications?.find((each) => each.name === name)]));
}

/** Changes when the credentials do, and tells nothing of them. */
export function fingerprintOf({ credentials }: ClusterAccess): string {
  return shortHash(JSON.stringify(credentials));
}

function namespace({ config, desired }: Scene, metadata: ObjectMeta): KubeObject {
  const lenders = desired.targets.flatMap(({ spec }) => spec.cluster.borrowFrom ?? []);
  const borrowed = Object.fromEntries(lenders.flatMap((name) => Object.entries(borrowerLabel(name))));
  const security = { 'pod-security.kubernetes.io/enforce': config.policy.podSecurity };
  return {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { ...metadata, labels: { ...metadata.labels, ...security, ...borrowed } },
  };
}

function project(scene: Scene, metadata: ObjectMeta): KubeObject {
  const targets = scene.desired.targets.filter(
    (target) => target.project === metadata.name && target.applications.length > 0,
  );
  const shared = targets.some((target) => target.shared);
  const destinations = targets.flatMap((target) =>
    (shared ? target.namespaces : ['*']).map((name) => ({ ...destinationOf(scene, target), namespace: name })),
  );
  const workloadsOnly =
    scene.config.policy.podSecurity !== 'privileged' && targets.some(({ spec }) => spec.cluster.type === 'hub');
  // Argo CD lends a repository's credentials to `helm dependency build` only if the project allows that repository.
  const repositories = [...new Set([...repositoriesOf(targets), ...scene.config.policy.dependencyRepositories])];
  return renderProject({ metadata, repositories, destinations, shared, workloadsOnly });
}

function secret(scene: Scene, child: ChildId, plain: ObjectMeta): KubeObject {
  const { spec, shared, namespaces } = targetPlan(scene.desired, child.target);
  const access = scene.access(spec.name);
  const metadata = { ...plain, annotations: { ...plain.annotations, [credentialsAnnotation]: fingerprintOf(access) } };
  if (child.role === 'kubeconfig') {
    const kubeconfig =
      spec.cluster.type === 'hub'
        ? podKubeconfig(spec.name, namespaces[0])
        : formatKubeconfig(spec.name, access.credentials, namespaces[0]);
    return { apiVersion: 'v1', kind: 'Secret', metadata, stringData: { kubeconfig } };
  }
  try {
    return renderClusterSecret({
      metadata,
      credentials: access.credentials,
      confinedTo: shared ? namespaces : undefined,
    });
  } catch (error) {
    throw new TerminalError(messageOf(error));
  }
}

/** On the hub, a pod signs in as itself, and so reaches the run's namespace and no other. */
function podKubeconfig(name: string, home: string): string {
  const account = '/var/run/secrets/kubernetes.io/serviceaccount';
  return kubeconfigOf(
    name,
    { server: hubServer, 'certificate-authority': `${account}/ca.crt` },
    { tokenFile: `${account}/token` },
    home,
  );
}

function application(scene: Scene, target: TargetPlan, metadata: ObjectMeta): Rendered {
  const planned = target.applications.find(({ name }) => name === metadata.name);
  if (!planned) throw new Error(`target "${target.spec.name}" has no Application ${metadata.name}`);
  const plainLabels = { experiment: labelValue(scene.desired.owner.name), cluster: target.spec.name };
  const object = renderApplication({
    metadata: { ...metadata, labels: { ...metadata.labels, ...plainLabels } },
    project: target.project,
    destination: destinationOf(scene, target),
    namespace: planned.namespace,
    delivery: planned.delivery,
    selfHeal: target.spec.selfHeal,
    createNamespace: !target.shared,
    timeoutMs: timeoutOf(scene.experiment.spec, 'deploy'),
  });
  if (target.spec.cluster.type !== 'hub') return { object, support: [] };
  const elsewhere = planned.namespace === scene.desired.namespace ? [] : groundwork(scene, planned.namespace);
  return { object, support: [...elsewhere, ...configMaps(scene)] };
}

function workflow(scene: Scene, metadata: ObjectMeta): Rendered {
  const targets = scene.desired.targets.map((target) => {
    const { name } = target.spec;
    const clusterName = scene.provider(target).clusterName(requestFor(scene.experiment, target));
    const { credentials, address } = scene.access(name);
    return {
      name,
      clusterName,
      endpoint: credentials.server,
      address,
      kubeconfigSecret: kubeconfigName(name),
      namespace: target.namespaces[0],
    };
  });
  const { workflow: object, support } = renderWorkflow({
    experiment: scene.experiment,
    config: scene.config,
    targets,
    services: scene.services,
  });
  object.metadata.labels = { ...object.metadata.labels, ...metadata.labels };
  return { object, support: [...support, ...configMaps(scene)] };
}

/** For the run's own namespace, or for another one of a `hub` target. */
function groundwork({ config, desired, nodeRanges = [] }: Scene, name = desired.namespace): KubeObject[] {
  return namespaceObjects(config, desired.owner, name, nodeRanges);
}

/** Lets authors read kubeconfigs and logs. Their workflow has these rights already, so it gives them nothing new. */
function authorsBinding({ desired: { owner, namespace: home }, config }: Scene): KubeObject[] {
  const subjects = config.authors.filter((team) => team.namespace === owner.namespace).flatMap((team) => team.subjects);
  const apiGroup = 'rbac.authorization.k8s.io';
  const metadata = { name: 'petri-authors', namespace: home, ...ownerMetadata(owner) };
  const roleRef = { apiGroup, kind: 'ClusterRole', name: workflowRole };
  return subjects.length > 0
    ? [{ apiVersion: `${apiGroup}/v1`, kind: 'RoleBinding', metadata, roleRef, subjects }]
    : [];
}

function configMaps({ experiment, desired }: Scene): KubeObject[] {
  const ofOwner = ownerMetadata(desired.owner);
  return bundleOf(experiment).configMaps.map(({ name, labels: own, annotations, ...content }) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: {
      name,
      namespace: desired.namespace,
      labels: { ...own, ...ofOwner.labels },
      annotations: { ...annotations, ...ofOwner.annotations },
    },
    ...content,
  }));
}

function destinationOf(scene: Scene, target: TargetPlan): Destination {
  return target.spec.cluster.type === 'hub'
    ? { server: hubServer }
    : { name: registrationName(scene.registrant(target), target.spec.name) };
}
