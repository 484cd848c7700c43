import { artifactPrefix, artifactsName, type StoreConfig } from '../api/config-store.ts';
import { type OperatorConfig, workflowRole } from '../api/config.ts';
import { bundleOf, type Experiment, ownerFor } from '../api/experiment.ts';
import { childName, marksOf, runNamespace, shortHash } from '../api/names.ts';
import type { KubeObject } from '../kube/objects.ts';
import { builtInNames, builtInTemplate } from './built-in.ts';
import { escapeDollars, isK6 } from './k6.ts';
import { givenParameters, type WorkflowTarget } from './parameters.ts';
import {
  addressOf,
  type Hook,
  type Library,
  lookUp,
  type Parameter,
  reachedFrom,
  type Step,
  stepsOf,
  type Template,
  type TemplateSpec,
  templateSpec,
  type Values,
} from './template.ts';
import { workflows } from './workflow.ts';

export type { WorkflowTarget };

export type WorkflowRequest = { experiment: Experiment; config: OperatorConfig; targets: WorkflowTarget[] };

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

/** The support objects must exist first. With a store, so must the Secret of `store.artifactSecret`. */
export function renderWorkflow({ experiment, config, targets }: WorkflowRequest): {
  support: KubeObject[];
  workflow: KubeObject;
} {
  const owner = ownerFor(experiment);
  const namespace = runNamespace(owner);
  const marks = marksOf(owner);
  const named = (name: string): KubeObject['metadata'] => ({ name, namespace, ...marks });
  const spec = flatSpec(experiment, config);
  const params = Object.entries(experiment.spec.workflow?.params ?? {});
  const values = [
    ...(isK6(spec.templates[0]) ? escapeDollars(params) : params),
    ...givenParameters(owner.name, targets),
  ];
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
  if (store) {
    const data = { repository: JSON.stringify(repositoryOf(store, owner.uid)) };
    support.push({ apiVersion: 'v1', kind: 'ConfigMap', metadata: named(artifactsName), data });
  }
  const workflow = {
    apiVersion: workflows.apiVersion,
    kind: workflows.kind,
    metadata: { ...named(childName(owner)), labels: { ...marks.labels, ...instance } },
    spec: {
      ...spec,
      arguments: { ...spec.arguments, parameters: withValues(spec.arguments?.parameters ?? [], new Map(values)) },
      serviceAccountName: workflowAccount,
      podMetadata: { ...spec.podMetadata, labels: { ...spec.podMetadata?.labels, ...marks.labels } },
      // Said outright, since the controller's own defaults may ask for it.
      artifactGC: { strategy: 'Never' },
      ...(store && { archiveLogs: true, artifactRepositoryRef: { configMap: artifactsName, key: 'repository' } }),
    },
  };
  return { support, workflow };
}

function withValues(declared: Parameter[], values: Map<string, string>): Parameter[] {
  const kept = declared.filter(({ name }) => !values.has(name));
  return [
    // Argo takes a workflow's parameter from `value` or `valueFrom` alone.
    ...kept.map((each) => (each.value === undefined && !each.valueFrom ? { ...each, value: each.default } : each)),
    ...[...values].map(([name, value]) => ({ name, value })),
  ];
}

/**
 * The templates that `templateRef` reaches are copied into the Workflow. Objects of their own would each be a
 * write, and the controller fails a Workflow that it sees before its cache has them.
 */
function flatSpec(experiment: Experiment, config: OperatorConfig): TemplateSpec {
  const rootName = experiment.spec.workflow?.template ?? '';
  const libraries = [
    ...bundleOf(experiment).workflowTemplates,
    ...builtInNames.flatMap((name) => builtInTemplate(name, config) ?? []),
  ].flatMap(({ name, clusterScope = false, spec }): Library[] => {
    const parsed = templateSpec.safeParse(structuredClone(spec));
    return parsed.success ? [{ name, clusterScope, spec: parsed.data }] : [];
  });
  const root = lookUp(libraries, rootName);
  if (!root) throw new Error(`the workflow template "${rootName}" was not frozen with this run`);
  const keyPrefix = config.store ? `${artifactPrefix(experiment.metadata.uid)}keys/` : '';

  const flatName = (library: Library, name: string): string =>
    library === root
      ? name
      : `${library.name.replaceAll('.', '-').slice(0, 40)}-${shortHash(`${library.clusterScope}/${library.name}`).slice(0, 4)}-${name}`;

  function redirect(site: Step | Hook, from: Library): void {
    confine(site.arguments, keyPrefix);
    const { library, name } = addressOf(site, from, libraries);
    if (!library || !name) return;
    site.template = flatName(library, name);
    delete site.templateRef;
  }

  function adopt(template: Template, from: Library): void {
    for (const field of overruled) delete template[field];
    for (const values of [template.inputs, template.outputs]) confine(values, keyPrefix);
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
  for (const field of overruled) delete spec[field];
  confine(spec.arguments, keyPrefix);
  const templates = places.map(({ template, library }) => ({
    ...template,
    name: flatName(library, template.name ?? ''),
  }));
  return { ...spec, templates };
}

/** An artifact that gives only a key is in the run's repository, where the run reaches only its own prefix. */
function confine(values: Values | undefined, keyPrefix: string): void {
  for (const artifact of values?.artifacts ?? []) {
    delete artifact.artifactGC;
    if (artifact.s3?.key && !artifact.s3.bucket) artifact.s3.key = keyPrefix + artifact.s3.key;
  }
}

function repositoryOf({ endpoint, bucket, region, artifacts }: StoreConfig, uid: string): object {
  const { host, protocol } = new URL(endpoint);
  return {
    archiveLogs: true,
    s3: {
      endpoint: host,
      insecure: protocol === 'http:',
      bucket,
      region,
      keyFormat: `${artifactPrefix(uid)}{{pod.name}}`,
      accessKeySecret: { name: artifactsName, key: 'accessKey' },
      secretKeySecret: { name: artifactsName, key: 'secretKey' },
      ...(!artifacts.secret && { sessionTokenSecret: { name: artifactsName, key: 'sessionToken' } }),
    },
  };
}

/** Bound only within a run's namespace. It cannot write Workflows, whose status is the verdict, nor accounts or roles. */
export function workflowClusterRole(): KubeObject {
  const read = ['get', 'list', 'watch'];
  const manage = [...read, 'create', 'update', 'patch', 'delete'];
  const rule = (group: string, resources: string[], verbs: string[]): object => ({
    apiGroups: [group],
    resources,
    verbs,
  });
  return {
    apiVersion: `${rbac}/v1`,
    kind: 'ClusterRole',
    metadata: { name: workflowRole },
    rules: [
      rule('argoproj.io', ['workflowtaskresults'], ['create', 'patch']),
      rule('argoproj.io', ['workflows'], read),
      rule('', ['pods', 'services', 'configmaps', 'secrets', 'persistentvolumeclaims'], manage),
      rule('', ['pods/log', 'events', 'endpoints'], read),
      rule('', ['pods/exec', 'pods/portforward'], ['get', 'create']),
      rule('apps', ['deployments', 'statefulsets', 'daemonsets', 'replicasets'], manage),
      rule('apps', ['deployments/scale', 'statefulsets/scale'], ['get', 'update', 'patch']),
      rule('batch', ['jobs'], manage),
    ],
  };
}
