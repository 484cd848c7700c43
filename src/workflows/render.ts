import { slicesOf } from '../api/comparison/slices.ts';
import { type OperatorConfig, workflowRole } from '../api/config/config.ts';
import { artifactPrefix, artifactsName, type StoreConfig } from '../api/config/store.ts';
import { type Experiment, ownerFor, roundOf, runIdOf } from '../api/experiment/experiment.ts';
import { childName, ownerMetadata, runNamespace, shortHash } from '../api/names.ts';
import type { KubeObject } from '../kube/objects.ts';
import { escapeDollars } from './dollars.ts';
import { k6FaultsKey, k6InputsName, k6ProgramsName, k6SlicesKey, moveK6Inputs } from './k6/inputs.ts';
import { k6Programs } from './k6/programs.ts';
import { splitAmongRunners } from './k6/runners.ts';
import type { ServiceAddresses } from './k6/services.ts';
import { librariesOf } from './libraries.ts';
import { givenParameters, withValues, type WorkflowTarget } from './parameters.ts';
import { workflowRules } from './role.ts';
import { addSecretVariables } from './secrets.ts';
import { withPlaceholdersUnescaped } from './tags.ts';
import {
  addressOf,
  type Artifact,
  type Hook,
  type Library,
  nestedTemplates,
  reachedFrom,
  type Step,
  stepsOf,
  type Template,
  type TemplateSpec,
} from './template.ts';
import { workflows } from './workflow.ts';

export type WorkflowRequest = {
  experiment: Experiment;
  config: OperatorConfig;
  targets: WorkflowTarget[];
  services?: ServiceAddresses;
};

/** The ServiceAccount of every workflow, in its run's namespace. */
export const workflowAccount = 'petri-workflow';

const rbac = 'rbac.authorization.k8s.io';

// These would choose another identity, discard results before they are collected, or hold up deletion.
const overruled = [
  'serviceAccountName',
  'executor',
  'ttlStrategy',
  'podGC',
  'artifactGC',
  'workflowMetadata',
  'shutdown',
];

/** Each round has a Workflow of its own. */
export function workflowName(experiment: Experiment): string {
  const round = roundOf(experiment.status);
  return childName(ownerFor(experiment), round === 1 ? [] : [String(round)]);
}

/** The support objects must exist first. With a store, so must the Secret of `store.artifactSecret`. */
export function renderWorkflow({ experiment, config, targets, services = {} }: WorkflowRequest): {
  support: KubeObject[];
  workflow: KubeObject;
} {
  const owner = ownerFor(experiment);
  const namespace = runNamespace(owner);
  const ofOwner = ownerMetadata(owner);
  const named = (name: string): KubeObject['metadata'] => ({ name, namespace, ...ofOwner });
  const flat = flatSpec(experiment, config);
  const values = [...Object.entries(experiment.spec.workflow?.params ?? {}), ...givenParameters(owner.name, targets)];
  const parameters = withValues(flat.arguments?.parameters ?? [], new Map(values));
  const spec: TemplateSpec = withPlaceholdersUnescaped({ ...flat, arguments: { ...flat.arguments, parameters } });
  const k6Inputs = moveK6Inputs(spec, targets);
  splitAmongRunners(spec);
  addSecretVariables(spec.templates, experiment.spec.workflow?.secrets);
  escapeDollars(spec);
  const { store, hub } = config;
  const instance = hub.workflowsInstanceId && {
    'workflows.argoproj.io/controller-instanceid': hub.workflowsInstanceId,
  };
  const support: KubeObject[] = [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: named(workflowAccount) },
    {
      apiVersion: `${rbac}/v1`,
      kind: 'RoleBinding',
      metadata: named(workflowAccount),
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: workflowRole },
      subjects: [{ kind: 'ServiceAccount', name: workflowAccount, namespace }],
    },
  ];
  if (k6Inputs) {
    const faults = experiment.spec.faults?.length ? { [k6FaultsKey]: 'true' } : {};
    const slices = slicesOf(experiment.metadata);
    const data = {
      ...k6Inputs,
      ...faults,
      ...(slices && { [k6SlicesKey]: JSON.stringify(slices) }),
      'services.json': JSON.stringify(services),
    };
    support.push(
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: named(k6InputsName), data },
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: named(k6ProgramsName), data: k6Programs },
    );
  }
  if (needsTokenSecret(spec)) support.push(tokenSecret(named(`${workflowAccount}.service-account-token`)));
  if (store) {
    const data = { repository: JSON.stringify(repositoryOf(store, runIdOf(experiment))) };
    support.push({ apiVersion: 'v1', kind: 'ConfigMap', metadata: named(artifactsName), data });
  }
  const workflow = {
    apiVersion: workflows.apiVersion,
    kind: workflows.kind,
    metadata: { ...named(workflowName(experiment)), labels: { ...ofOwner.labels, ...instance } },
    spec: {
      ...spec,
      serviceAccountName: workflowAccount,
      podMetadata: { ...spec.podMetadata, labels: { ...spec.podMetadata?.labels, ...ofOwner.labels } },
      // Said outright, since the controller's own defaults may ask for it.
      artifactGC: { strategy: 'Never' },
      ...(store && { archiveLogs: true, artifactRepositoryRef: { configMap: artifactsName, key: 'repository' } }),
    },
  };
  return { support, workflow };
}

/** Argo's agent, which runs `http` templates, and an executor with an account of its own mount a token Secret. */
function needsTokenSecret(spec: TemplateSpec): boolean {
  const templates = [...spec.templates, spec.templateDefaults ?? {}].flatMap((each) => nestedTemplates(each));
  return Boolean(spec.executor) || templates.some(({ template }) => template.http ?? template.executor);
}

/** Kubernetes fills in the token, which ends with the run's namespace. */
function tokenSecret(metadata: KubeObject['metadata']): KubeObject {
  const annotations = { ...metadata.annotations, 'kubernetes.io/service-account.name': workflowAccount };
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { ...metadata, annotations },
    type: 'kubernetes.io/service-account-token',
  };
}

/** What the workflow's spec and a template have in common. */
function adoptSettings(owner: TemplateSpec | Template): void {
  for (const field of overruled) delete owner[field];
  // With no token in the pod, Argo's own containers need an account named for them.
  if (owner.automountServiceAccountToken === false) owner.executor = { serviceAccountName: workflowAccount };
  // Argo 4 has only the lists, and would run without the lock.
  const locks = owner.synchronization ?? {};
  for (const [one, list] of Object.entries({ mutex: 'mutexes', semaphore: 'semaphores' })) {
    if (locks[one]) locks[list] = [locks[list] ?? [], locks[one]].flat();
    delete locks[one];
  }
}

/**
 * The templates that `templateRef` reaches are copied into the Workflow. Objects of their own would each be a
 * write, and the controller fails a Workflow that it sees before its cache has them.
 */
function flatSpec(experiment: Experiment, config: OperatorConfig): TemplateSpec {
  const { root, libraries } = librariesOf(experiment, config);
  const keyPrefix = config.store ? `${artifactPrefix(runIdOf(experiment))}keys/` : '';

  const flatName = (library: Library, name: string): string =>
    library === root
      ? name
      : `${library.name.replaceAll('.', '-').slice(0, 40)}-${shortHash(`${library.clusterScope}/${library.name}`).slice(0, 4)}-${name}`;

  function redirect(site: Step | Hook, from: Library): void {
    confine(site.arguments?.artifacts, keyPrefix);
    const { library, name } = addressOf(site, from, libraries);
    if (!library || !name) return;
    site.template = flatName(library, name);
    delete site.templateRef;
  }

  function adopt(template: Template, from: Library): void {
    adoptSettings(template);
    for (const values of [template.inputs, template.outputs]) confine(values?.artifacts, keyPrefix);
    if (template.data && config.store) confineListing(template.data, keyPrefix, s3Of(config.store));
    for (const { step } of stepsOf(template)) {
      if (step.inline) adopt(step.inline, from);
      if (step.onExit) step.onExit = flatName(from, step.onExit);
      for (const site of [step, ...Object.values(step.hooks ?? {})]) redirect(site, from);
    }
  }

  const places = reachedFrom(root, libraries);
  const { spec } = root;
  for (const { template, library } of places) adopt(template, library);
  for (const hook of Object.values(spec.hooks ?? {})) redirect(hook, root);
  if (spec.templateDefaults) adopt(spec.templateDefaults, root);
  adoptSettings(spec);
  confine(spec.arguments?.artifacts, keyPrefix);
  const templates = places.map(({ template, library }) => ({
    ...template,
    name: flatName(library, template.name ?? ''),
  }));
  return { ...spec, templates };
}

/** An artifact that gives only a key is in the run's repository, where the run reaches only its own prefix. */
function confine(artifacts: Artifact[] | undefined, keyPrefix: string): void {
  for (const artifact of artifacts ?? []) {
    delete artifact.artifactGC;
    if (artifact.s3?.key && !artifact.s3.bucket) artifact.s3.key = keyPrefix + artifact.s3.key;
  }
}

/** A `data` template lists keys, which its author must see, and pass on, without the run's prefix. */
function confineListing(data: NonNullable<Template['data']>, keyPrefix: string, s3: object): void {
  const { artifactPaths } = data.source;
  if (!artifactPaths.s3 || artifactPaths.s3.bucket) return;
  // Argo fills in the repository for an artifact that gives only a key, but not for a listing.
  artifactPaths.s3 = { ...s3, key: keyPrefix + (artifactPaths.s3.key ?? '') };
  data.transformation = [{ expression: `map(data, trimPrefix(#, '${keyPrefix}'))` }, ...(data.transformation ?? [])];
}

function repositoryOf(store: StoreConfig, uid: string): object {
  return { archiveLogs: true, s3: { ...s3Of(store), keyFormat: `${artifactPrefix(uid)}{{pod.name}}` } };
}

function s3Of({ endpoint, bucket, region, artifacts, kmsKeyArn }: StoreConfig): object {
  const { host, protocol } = new URL(endpoint);
  return {
    endpoint: host,
    insecure: protocol === 'http:',
    bucket,
    region,
    accessKeySecret: { name: artifactsName, key: 'accessKey' },
    secretKeySecret: { name: artifactsName, key: 'secretKey' },
    ...(!artifacts.secret && { sessionTokenSecret: { name: artifactsName, key: 'sessionToken' } }),
    ...(kmsKeyArn && { encryptionOptions: { enableEncryption: true, kmsKeyId: kmsKeyArn } }),
  };
}

/** Bound only within a run's namespace. */
export function workflowClusterRole(): KubeObject {
  return { apiVersion: `${rbac}/v1`, kind: 'ClusterRole', metadata: { name: workflowRole }, rules: workflowRules };
}
