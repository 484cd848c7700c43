// The kinds of template, and the features of Argo, that cannot work in a run. Argo would hang on some, and fail on
// the others only once the clusters are up.
import { parseDocument } from 'yaml';
import * as z from 'zod';
import type { BundledConfigMap } from '../api/experiment/bundle.ts';
import { didYouMean, type Path } from '../api/problems.ts';
import { workflowMay } from './role.ts';
import { piecesOf } from './tags.ts';
import { containersOf, isDynamic, type Template, type TemplateSpec, type Values } from './template.ts';
import type { Mistake } from './variables.ts';

const kinds = ['container', 'script', 'containerSet', 'steps', 'dag', 'resource', 'suspend', 'http', 'data', 'plugin'];
const parameterLabel = 'workflows.argoproj.io/configmap-type';

/** The ConfigMaps that go along with the run, by name. */
export type ConfigMaps = Map<string, BundledConfigMap>;

export function* specMistakes(spec: TemplateSpec, configMaps: ConfigMaps): Generator<Mistake> {
  if (spec.suspend === true)
    yield { path: ['spec', 'suspend'], message: 'a suspended workflow never starts: nothing in a run resumes it' };
  yield* lockMistakes(spec.synchronization, ['spec', 'synchronization'], configMaps);
  yield* valueMistakes(spec.arguments, ['spec', 'arguments'], configMaps);
  if (spec.templateDefaults?.memoize) yield memoizeMistake(['spec', 'templateDefaults']);
}

/** Of one template, without the inline templates of its steps. */
export function* kindMistakes(
  template: Template,
  path: Path,
  defaults: Template | undefined,
  configMaps: ConfigMaps,
): Generator<Mistake> {
  const written = kinds.filter((kind) => template[kind] !== undefined && template[kind] !== null);
  if (written.length > 1)
    yield { path, message: `a template is of one kind, but this one has ${written.join(' and ')}` };
  if (written.length === 0) {
    const hint = Object.keys(template).map((field) => didYouMean(field, kinds));
    yield { path, message: `a template needs one of ${kinds.slice(0, -1).join(', ')}.${hint.join('')}` };
  }
  if (template.plugin)
    yield {
      path: [...path, 'plugin'],
      message: 'a plugin template cannot run: a run has no executor plugins. Use a container, script or http template.',
    };
  if (template.suspend && !template.suspend.duration)
    yield {
      path: [...path, 'suspend'],
      message:
        'a suspend template needs a duration: nothing in a run resumes it. To look around, use completion: {mode: manual}.',
    };
  if (template.memoize) yield memoizeMistake(path);
  yield* commandMistakes(template, path, defaults);
  yield* resourceMistakes(template, [...path, 'resource']);
  yield* lockMistakes(template.synchronization, [...path, 'synchronization'], configMaps);
  yield* valueMistakes(template.inputs, [...path, 'inputs'], configMaps);
}

function memoizeMistake(path: Path): Mistake {
  return {
    path: [...path, 'memoize'],
    message:
      "memoize cannot be used: Argo's cache outlives the run, so a later run or trial would pass on this one's outputs. Remove memoize.",
  };
}

function* commandMistakes(template: Template, path: Path, defaults: Template | undefined): Generator<Mistake> {
  if (template.podSpecPatch || defaults?.container?.command || defaults?.script?.command) return;
  for (const { container, path: inner } of containersOf(template))
    if (String(container.image).startsWith('petri.local/') && !container.command)
      yield { path: [...path, ...inner], message: 'give this container a command: a petri.local image has none' };
}

const manifestHead = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ namespace: z.string().optional() }).nullish(),
});

const verbs = new Map([
  ['apply', 'patch'],
  ['replace', 'update'],
]);

/** A resource template acts on the hub, as the run's account. */
function* resourceMistakes({ resource, podSpecPatch }: Template, path: Path): Generator<Mistake> {
  if (!resource) return;
  const { action, manifest, flags } = resource;
  const mayLeaveHub = /kubeconfig|--server|--context/i.test(JSON.stringify([flags, podSpecPatch]));
  if (!manifest || mayLeaveHub || isDynamic(action)) return;
  const unknown = 'filled-at-run-time';
  const plain = piecesOf(manifest).map((piece) => ('tag' in piece ? unknown : piece.literal));
  const document = parseDocument(plain.join(''), { uniqueKeys: false });
  const head = manifestHead.safeParse({
    apiVersion: document.get('apiVersion'),
    kind: document.get('kind'),
    metadata: { namespace: document.getIn(['metadata', 'namespace']) },
  }).data;
  if (!head || (head.apiVersion + head.kind).includes(unknown)) return;
  const advice = "For a target's cluster, run kubectl in a container that mounts <target>-kubeconfig.";
  const namespace = head.metadata?.namespace;
  if (!workflowMay(verbs.get(action) ?? action, head.apiVersion, head.kind))
    yield {
      path: [...path, 'manifest'],
      message: `a resource template acts on the hub, where the run's account may not ${action} a ${head.kind}. ${advice}`,
    };
  else if (namespace && !namespace.includes(unknown))
    yield {
      path: [...path, 'manifest'],
      message: `a resource template reaches only the run's own namespace on the hub, not "${namespace}". Leave the namespace out. ${advice}`,
    };
}

const keyRef = z.object({ name: z.string(), key: z.string(), optional: z.boolean().optional() });
const lock = z.object({ database: z.unknown().optional(), configMapKeyRef: keyRef.optional() });

function* lockMistakes(locks: Template['synchronization'], path: Path, configMaps: ConfigMaps): Generator<Mistake> {
  for (const [field, value] of Object.entries(locks ?? {}))
    for (const each of [value].flat()) {
      const { database, configMapKeyRef: ref } = lock.safeParse(each).data ?? {};
      const at = [...path, field];
      if (database)
        yield { path: at, message: 'a database lock needs a database that a run lacks. Use a mutex or a ConfigMap.' };
      if (ref) yield* keyMistakes(ref, at, configMaps);
    }
}

const fromConfigMap = z.object({ configMapKeyRef: keyRef, default: z.unknown().optional() });

export function* valueMistakes(values: Values | undefined, path: Path, configMaps: ConfigMaps): Generator<Mistake> {
  for (const [index, { valueFrom }] of (values?.parameters ?? []).entries()) {
    const source = valueFrom ? fromConfigMap.safeParse(valueFrom).data : undefined;
    const configMap = source && configMaps.get(source.configMapKeyRef.name);
    if (!configMap) continue;
    const at = [...path, 'parameters', index, 'valueFrom'];
    if (configMap.labels?.[parameterLabel] !== 'Parameter')
      yield {
        path: at,
        message: `Argo reads a parameter only from a ConfigMap with the label "${parameterLabel}: Parameter". Add that label to "${configMap.name}".`,
      };
    if (source.default === undefined) yield* keyMistakes(source.configMapKeyRef, at, configMaps);
  }
}

/** A ConfigMap that is not among `configMaps` may yet come from a Component or an earlier step. */
function* keyMistakes({ name, key }: z.infer<typeof keyRef>, path: Path, configMaps: ConfigMaps): Generator<Mistake> {
  const configMap = configMaps.get(name);
  const data = configMap?.data ?? {};
  if (configMap && !isDynamic(key) && !Object.hasOwn(data, key))
    yield { path, message: `ConfigMap "${name}" has no key "${key}".${didYouMean(key, Object.keys(data))}` };
}
