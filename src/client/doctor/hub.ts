// Whether a hub can run experiments. It changes nothing on the hub.
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'yaml';
import { configMap, type OperatorConfig, operatorConfig, workflowRole } from '../../api/config/config.ts';
import { crdOf } from '../../api/crd.ts';
import type { ClusterSpec } from '../../api/experiment/cluster.ts';
import { kinds } from '../../api/kinds.ts';
import { apiVersion, group } from '../../api/names.ts';
import { formatPath } from '../../api/problems.ts';
import { remoteProviders } from '../../providers/registry.ts';
import type { Kube } from '../../kube/client.ts';
import { type KubeObject, resource, secrets, secretValue } from '../../kube/objects.ts';
import { findEnforcer } from '../../providers/features/enforcers.ts';
import { tryStore } from '../../results/store/check.ts';
import { StoreError } from '../../results/store/s3.ts';
import { openStore } from '../../results/store/store.ts';
import type { Environment } from '../../system/environment.ts';
import { tooOld } from './versions.ts';
import { type Diagnosis, examine, type Finding, note, ok, problem } from './finding.ts';

type Lease = KubeObject & { spec?: { holderIdentity?: string; renewTime?: string } };
type Definition = KubeObject & { spec: { versions: { schema: object }[] } };

const configMaps = resource<KubeObject & { data?: Record<string, string> }>('v1', 'ConfigMap');
const argo = 'argoproj.io/v1alpha1';
const install = 'Install the chart: see docs/shared-hub.md';

/** Generous, since the two clocks differ. */
const staleLeaseMs = 120_000;

export async function examineHub(hub: Kube, namespace: string, env: Environment = {}): Promise<Finding[]> {
  const server = await examine('Kubernetes', async () =>
    ok((await hub.transport.json<{ gitVersion: string }>({ path: '/version', idleMs: 10_000 })).gitVersion),
  );
  if (server.status !== 'ok') return [server];
  let config = operatorConfig.parse({});
  const configuration = await examine('configuration', async () => {
    config = await readConfig(hub, config.namespaces.operator);
    return ok(`ConfigMap ${config.namespaces.operator}/${configMap.name}`);
  });
  const rest = await Promise.all([
    examine("Petri's kinds", () => definitions(hub)),
    examine('operator', () => operator(hub, config)),
    examine('Argo CD', () => argoCd(hub, config)),
    examine('Argo Workflows', () => argoWorkflows(hub, config)),
    examine('result store', () => store(hub, config, env)),
    examine('isolation', () => isolation(hub, config)),
    examine('your rights', () => rights(hub, namespace)),
    ...(['gke', 'talos', 'vcluster'] as const).map((type) => examine(type, () => provider(hub, config, { type }))),
    ...Object.keys(config.providers.templates).map((template) =>
      examine(`template ${template}`, () => provider(hub, config, { type: 'template', template })),
    ),
  ]);
  return [server, configuration, ...rest];
}

async function readConfig(hub: Kube, namespace: string): Promise<OperatorConfig> {
  const text = (await hub.get(configMaps, { namespace, name: configMap.name }))?.data?.[configMap.key];
  if (text === undefined) throw new Error(`there is no ConfigMap ${namespace}/${configMap.name}. ${install}`);
  const { data, error } = operatorConfig.safeParse(parse(text) ?? {});
  if (data) return data;
  throw new Error(
    error.issues.map(({ path, message }) => `${formatPath(path.map(String)) || 'at the top'}: ${message}`).join('; '),
  );
}

async function definitions(hub: Kube): Promise<Diagnosis> {
  const served = await Promise.all(kinds.map(({ kind }) => hub.serves(resource(apiVersion, kind))));
  const missing = kinds.filter((_, index) => !served[index]).map(({ kind }) => kind);
  if (missing.length > 0) return problem(`the hub does not serve ${missing.join(', ')}. ${install}`);
  const stale: string[] = [];
  for (const kind of kinds) {
    const ours = JSON.parse(JSON.stringify(crdOf(kind))) as Definition;
    const theirs = await hub.get(resource<Definition>(ours.apiVersion, ours.kind), ours.metadata);
    if (!isDeepStrictEqual(fieldsOf(theirs?.spec.versions[0]?.schema), fieldsOf(ours.spec.versions[0]?.schema)))
      stale.push(kind.kind);
  }
  if (stale.length === 0) return ok(kinds.map(({ kind }) => kind).join(', '));
  return problem(
    `the hub's ${stale.join(', ')} and this version of Petri have different fields. Helm does not upgrade CRDs: run kubectl apply --server-side --force-conflicts -f deploy/crds`,
  );
}

/** The names of a schema's fields, at every depth. The API server rewrites the rest a little. */
function fieldsOf(schema: unknown, path = ''): string[] {
  if (typeof schema !== 'object' || schema === null) return [];
  return Object.entries(schema)
    .flatMap(([key, value]) => [
      ...(path.endsWith('/properties') ? [`${path}/${key}`] : []),
      ...fieldsOf(value, `${path}/${key}`),
    ])
    .sort();
}

async function operator(hub: Kube, { namespaces, images }: OperatorConfig): Promise<Diagnosis> {
  const namespace = namespaces.operator;
  const leases = await hub.list(resource<Lease>('coordination.k8s.io/v1', 'Lease'), { namespace });
  if (leases.length === 0 && images.local) return note('the local hub runs its own, which takes no lease');
  const held = leases.find(
    ({ spec }) => spec?.holderIdentity && Date.now() - Date.parse(spec.renewTime ?? '') < staleLeaseMs,
  );
  if (held) return ok(`${held.spec?.holderIdentity} leads`);
  return problem(
    `none holds the lease, so nothing runs and no TTL is enforced. See kubectl -n ${namespace} logs deployment/petri`,
  );
}

async function argoCd(hub: Kube, { namespaces: { argocd: namespace } }: OperatorConfig): Promise<Diagnosis> {
  if (!(await hub.serves(resource(argo, 'Application'))))
    return problem('the hub does not serve Application. Install Argo CD');
  if (await hub.get(configMaps, { namespace, name: 'argocd-cm' }))
    return (await tooOld(hub, namespace, 'argocd')) ?? ok(`in namespace ${namespace}`);
  return problem(`it is not in namespace ${namespace}. Set namespaces.argocd in the operator's configuration`);
}

async function argoWorkflows(hub: Kube, config: OperatorConfig): Promise<Diagnosis> {
  if (!(await hub.serves(resource(argo, 'Workflow'))))
    return problem('the hub does not serve Workflow. Install Argo Workflows, for all namespaces');
  if (!(await hub.get(resource('rbac.authorization.k8s.io/v1', 'ClusterRole'), { name: workflowRole })))
    return problem(`there is no ClusterRole ${workflowRole} for workflows to run under. ${install}`);
  const [stored] = await hub.list(configMaps, { fieldSelector: 'metadata.name=workflow-controller-configmap' });
  if (!stored) return note("served, but its controller's ConfigMap has another name, so its settings were not checked");
  // The settings are either keys of their own, or one document under `config`.
  const settings = { ...stored.data, ...(parse(stored.data?.config ?? '') as Record<string, unknown> | null) };
  if (/Strict|Secure/.test(JSON.stringify(settings.workflowRestrictions ?? '')))
    return problem(
      "its templateReferencing restriction refuses Petri's Workflows, which carry their templates. Remove it",
    );
  if ((settings.instanceID || undefined) !== config.hub.workflowsInstanceId)
    return problem(
      `its instanceID is ${JSON.stringify(settings.instanceID ?? '')}. Make hub.workflowsInstanceId the same`,
    );
  const { namespace } = stored.metadata;
  return (await tooOld(hub, namespace, 'workflow-controller')) ?? ok(`in namespace ${namespace}`);
}

async function store(hub: Kube, all: OperatorConfig, env: Environment): Promise<Diagnosis> {
  const { store: config, namespaces } = all;
  if (!config) return note('none is configured, so a run keeps only what fits in its status');
  const untried = 'The operator tries its rights before it admits a run';
  if (config.webIdentity) return note(`signs in as ${config.webIdentity.roleArn}. ${untried}`);
  const secret = await hub.get(secrets, { namespace: namespaces.operator, name: config.secret });
  if (!secretValue(secret, 'accessKey') || !secretValue(secret, 'secretKey'))
    return problem(`Secret ${namespaces.operator}/${config.secret} must hold accessKey and secretKey`);
  const reached = openStore(
    hub,
    { ...all, store: { ...config, operatorEndpoint: config.publicEndpoint ?? config.operatorEndpoint } },
    env,
  );
  try {
    if (reached) await tryStore(reached, { targets: [] }, AbortSignal.timeout(10_000));
    return ok(`the operator and a run may use bucket ${config.bucket} at ${config.endpoint}`);
  } catch (error) {
    if (!(error instanceof StoreError) || error.code) throw error;
    return note(`not checked from this machine: ${error.message}. ${untried}`);
  }
}

async function isolation(hub: Kube, { policy }: OperatorConfig): Promise<Diagnosis> {
  if (!policy.isolation.networkPolicy)
    return note("policy.isolation.networkPolicy is off, so runs can reach each other's pods");
  const enforcer = await findEnforcer(hub);
  return enforcer.state === 'absent'
    ? note(`each run gets a NetworkPolicy, which may have no effect: ${enforcer.cause}`)
    : ok('each run gets a NetworkPolicy, and the hub has an enforcer');
}

async function rights(hub: Kube, namespace: string): Promise<Diagnosis> {
  const { status } = await hub.transport.json<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    body: { spec: { resourceAttributes: { group, resource: 'experiments', verb: 'create', namespace } } },
  });
  if (status.allowed) return ok(`you may create Experiments in namespace ${namespace}`);
  return problem(
    `you may not create Experiments in namespace ${namespace}. Pass -n, or ask for the role petri-author there`,
  );
}

async function provider(hub: Kube, config: OperatorConfig, cluster: ClusterSpec): Promise<Diagnosis> {
  const { type } = cluster;
  if (!config.policy.clusterTypes.includes(type)) return note('not allowed by policy.clusterTypes');
  if (type === 'vcluster' && config.policy.hubTargetNamespaces.length === 0)
    return note('no namespace may run pods on the hub: see policy.hubTargetNamespaces');
  if ((type === 'gke' || type === 'talos') && !config.providers[type])
    return note(`not set up: the configuration has no providers.${type}`);
  const owner = { namespace: 'default', name: 'doctor', uid: 'doctor' };
  const request = { owner, target: 'app', cluster, expiresAt: new Date(), namespaces: [], images: [] };
  const problems = (await remoteProviders({ hub, config, env: {} })[type]?.check(request)) ?? [];
  return problems.length === 0 ? ok('installed and configured') : problem(problems.join('; '));
}
