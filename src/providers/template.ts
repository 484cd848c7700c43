// Any cluster that a controller on the hub makes from objects, as the admin describes it in `providers.templates`.
import {
  type ClusterTemplate,
  clusterTemplate,
  type ObjectState,
  templateNamed,
  variablesIn,
} from '../api/config/cluster-template.ts';
import { nodesOf } from '../api/cost.ts';
import type { ClusterSpec } from '../api/experiment/cluster.ts';
import { group } from '../api/names.ts';
import { didYouMean } from '../api/problems.ts';
import { type KubeObject, type ObjectMeta, type Resource, resource, resourceOf } from '../kube/objects.ts';
import type { Environment } from '../system/environment.ts';
import { exchanged } from './admin-account.ts';
import {
  type ChooseDriver,
  type ClusterDriver,
  type ClusterMetadata,
  type ClusterObject,
  conditionOn,
  kubeconfigIn,
  nameOf,
  type NotReady,
  unserved,
  waitingOn,
} from './driver.ts';
import { cloudLabels } from './metadata.ts';
import type { ClusterRequest } from './provider.ts';
import { fill, regionOf, type Variables } from './variables.ts';

type TemplateObject = ClusterTemplate['objects'][number];

/** On a cluster's namespace: its template, as JSON. A later change of the configuration does not reach the cluster. */
const templateAnnotation = `${group}/cluster-template`;

/** Stands for a template that the configuration lacks. Its `nameLimit` is that of every cluster's namespace. */
const unknown: ClusterTemplate = {
  nameLimit: 40,
  leaksResources: true,
  defaults: {},
  variables: {},
  labels: {},
  objects: [],
  kubeconfig: { secret: '', key: '', exchange: false },
  address: { nodes: 'InternalIP' },
};

export function templateDrivers(templates: Record<string, ClusterTemplate>, env: Environment): ChooseDriver {
  return (cluster, home) => {
    const noted = home?.metadata.annotations?.[templateAnnotation];
    const template = noted ? clusterTemplate.parse(JSON.parse(noted)) : templateNamed(templates, cluster?.template);
    if (template) return templateDriver(template, env);
    const [wanted = '', names] = [cluster?.template, Object.keys(templates)];
    const advice = didYouMean(wanted, names) || (names.length > 0 ? ` It has: ${names.join(', ')}` : ' It has none');
    const problem = `the operator's configuration has no "${wanted}" in providers.templates.${advice}`;
    return { ...templateDriver(unknown, env), problems: async () => [problem] };
  };
}

function templateDriver(template: ClusterTemplate, env: Environment): ClusterDriver {
  const { nameLimit, leaksResources, objects, kubeconfig, address } = template;
  const parts = objects.filter(({ ready }) => ready);
  const named = (text: string, { name, namespace }: ClusterMetadata): string =>
    String(fill(text, { ...template.variables, name, namespace }));
  const secretName = (clusterMetadata: ClusterMetadata): string => named(kubeconfig.secret, clusterMetadata);
  return {
    type: 'template',
    nameLimit,
    leaksResources,
    annotations: { [templateAnnotation]: JSON.stringify(template) },
    parts: (clusterMetadata) =>
      parts.map((part) => ({
        resource: kindOf(part),
        name: named(part.metadata.name, clusterMetadata),
        namespace: clusterMetadata.namespace,
      })),
    resourceOf(object) {
      const listed = objects.find(({ apiVersion, kind }) => apiVersion === object.apiVersion && kind === object.kind);
      return listed ? kindOf(listed) : resourceOf(object);
    },
    async problems({ cluster }, hub) {
      const kinds = objects.map((each): [Resource, string] => [kindOf(each), `the controller of its ${each.plural}`]);
      return [...mismatches(template, cluster), ...(hub ? await unserved(hub, kinds) : [])];
    },
    async objects(request, clusterMetadata) {
      const variables = variablesFor(template, request, clusterMetadata);
      const inOrder = [...objects.filter(({ ready }) => !ready), ...parts];
      return inOrder.map((each) => rendered(each, variables, clusterMetadata));
    },
    notReady: (found) => notReady(parts, found),
    secretName,
    async credentials(hub, clusterMetadata, _, id) {
      const given = await kubeconfigIn(hub, { ...clusterMetadata, name: secretName(clusterMetadata) }, kubeconfig.key);
      return kubeconfig.exchange ? exchanged({ hub, env, clusterMetadata, id }, given, async () => given) : given;
    },
    nodePorts: ({ cluster }) =>
      'fixed' in address ? { address: async () => address.fixed } : { nodes: nodesOf(cluster), type: address.nodes },
  };
}

function kindOf({ apiVersion, kind, plural }: TemplateObject): Resource<ClusterObject> {
  return resource(apiVersion, kind, plural);
}

/** A field that the template ignores would give a result for another cluster than the one that its author asked for. */
function mismatches({ objects, defaults }: ClusterTemplate, cluster: ClusterSpec): string[] {
  const used = variablesIn(objects);
  if (used.has('region')) used.add('zone');
  const asked = { ...cluster, nodeCount: cluster.nodeCount === 1 ? undefined : cluster.nodeCount };
  const fields = [
    'nodeCount',
    'machineType',
    'diskSizeGb',
    'zone',
    'spot',
    'preemptible',
    'controlPlaneCount',
  ] as const;
  const ignored = fields.filter((field) => asked[field] && !used.has(field));
  const unset = (['machineType', 'diskSizeGb', 'zone'] as const).filter(
    (field) => used.has(field) && !(cluster[field] ?? defaults[field]),
  );
  return [
    ...ignored.map((field) => `the template "${cluster.template}" has no use for ${field}. Leave it out`),
    ...unset.map((field) => `the template "${cluster.template}" has no default for ${field}. Set it`),
  ];
}

function variablesFor(
  template: ClusterTemplate,
  request: ClusterRequest,
  { name, namespace }: ClusterMetadata,
): Variables {
  const { cluster, expiresAt } = request;
  const { machineType, diskSizeGb, zone } = { ...template.defaults, ...cluster };
  const { nodeCount = 1, spot = false, preemptible = false } = cluster;
  return {
    ...template.variables,
    name,
    namespace,
    nodeCount,
    machineType,
    diskSizeGb,
    zone,
    spot,
    preemptible,
    region: zone && regionOf(zone),
    labels: cloudLabels(request, template.labels),
    expiresAt: expiresAt.toISOString(),
  };
}

function rendered(object: TemplateObject, variables: Variables, own: ClusterMetadata): KubeObject {
  const { plural: _plural, ready: _ready, failed: _failed, ...body } = object;
  const filled = fill(body, variables) as KubeObject;
  const { name, labels, annotations } = filled.metadata;
  const metadata: ObjectMeta = {
    name,
    namespace: own.namespace,
    labels: { ...labels, ...own.labels },
    annotations: { ...annotations, ...own.annotations },
  };
  return { ...filled, metadata };
}

/** `found` has an object for each of `parts`, in their order. */
function notReady(parts: TemplateObject[], found: ClusterObject[]): NotReady | undefined {
  const pairs = found.map((object, index) => ({ object, ...parts[index] }));
  const broken = pairs.find(({ object, failed }) => failed && isIn(object, failed));
  if (broken?.failed)
    return { kind: 'failed', message: `${nameOf(broken.object)}: ${wordsOn(broken.object, broken.failed)}` };
  const awaited = pairs.find(({ object, ready }) => ready && !isIn(object, ready));
  return awaited?.ready && waitingOn(awaited.object, wordsOn(awaited.object, awaited.ready));
}

function isIn(object: ClusterObject, state: ObjectState): boolean {
  return 'condition' in state
    ? conditionOn(object, state.condition)?.status === 'True'
    : fieldOf(object, state.field) === state.equals;
}

function fieldOf(object: ClusterObject, path: string): unknown {
  return path.split('.').reduce<unknown>((value, key) => Reflect.get(Object(value) as object, key), object);
}

/** The controller's own words: on that condition, or else on the object's status as a whole. */
function wordsOn(object: ClusterObject, state: ObjectState): string {
  const { conditions = [], failureMessage, message } = object.status ?? {};
  const own = 'condition' in state ? conditionOn(object, state.condition) : undefined;
  const unmet = conditions.find((each) => each.status === 'False' && each.message);
  const plain =
    'condition' in state
      ? `${state.condition} is ${own?.status ?? 'not reported'}${own?.reason ? ` (${own.reason})` : ''}`
      : `${state.field} is ${JSON.stringify(fieldOf(object, state.field)) ?? 'not set'}`;
  const words = [own?.message, failureMessage, message, unmet?.message];
  return words.find((each): each is string => typeof each === 'string' && each !== '') ?? plain;
}
