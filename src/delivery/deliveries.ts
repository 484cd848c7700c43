import type { ComponentImage, ComponentSpec } from '../api/component.ts';
import type { Bundle } from '../api/experiment/bundle.ts';
import { componentName, type ComponentRef, type Target } from '../api/experiment/target.ts';
import { imagePattern } from '../api/revision.ts';
import { type ArgoSource, sourcesOf } from './sources.ts';

/** What one Application deploys. */
export type Delivery = {
  /** Undefined is the target's default namespace. */
  namespace: string | undefined;
  /** In the order of the target's list. `sources` are indexes into the Delivery's. */
  components: { name: string; sources: number[]; podLabels?: Record<string, string>; images?: ComponentImage[] }[];
  sources: ArgoSource[];
  /** The whole list: Petri's own, as the Components changed and extended it. */
  syncOptions: string[];
  ignoreDifferences: object[];
};

export type Components = Required<Bundle>['components'];

/** An entry of a target's `components`, with its position there and the Component that it names. */
export type Use = { index: number; name: string; ref: ComponentRef; spec: ComponentSpec };

const ownSyncOptions = ['CreateNamespace=true', 'ServerSideApply=true'];

export function optionName(syncOption: string): string {
  return syncOption.split('=', 1)[0] ?? '';
}

/** Names with no Component are left out: resolution reports them. */
export function usesByNamespace(target: Target, components: Components): Map<string | undefined, Use[]> {
  const groups = new Map<string | undefined, Use[]>();
  for (const [index, ref] of (target.components ?? []).entries()) {
    const name = componentName(ref);
    const spec = components.find((each) => each.name === name)?.spec;
    if (!spec) continue;
    const named = ref.namespace ?? spec.namespace;
    const namespace = named === 'default' ? undefined : named;
    groups.set(namespace, [...(groups.get(namespace) ?? []), { index, name, ref, spec }]);
  }
  return groups;
}

export function deliveryOf(namespace: string | undefined, uses: Use[]): Delivery {
  const refs = new Set<string>();
  const sources: ArgoSource[] = [];
  const components = uses.map(({ name, ref, spec }) => {
    const indexes = sourcesOf(name, spec, ref.params ?? {}, refs).map((source) => sources.push(source) - 1);
    const podLabels = spec.observability?.podLabels;
    return { name, sources: indexes, ...(podLabels && { podLabels }), ...(spec.images && { images: spec.images }) };
  });
  const options = [...ownSyncOptions, ...uses.flatMap(({ spec }) => spec.syncOptions ?? [])];
  return {
    namespace,
    components,
    sources,
    syncOptions: [...new Map(options.map((option) => [optionName(option), option])).values()],
    ignoreDifferences: uses.flatMap(({ spec }) => spec.ignoreDifferences ?? []),
  };
}

/** What one Application would deploy, as one Delivery for each of its Components. */
export function separateDeliveries(target: Target, components: Components, namespace: string | undefined): Delivery[] {
  return (usesByNamespace(target, components).get(namespace) ?? []).map((use) => deliveryOf(namespace, [use]));
}

/** One per Application: the default namespace's first, then the others in the order that they are named. */
export function deliveriesOf(target: Target, components: Components): Delivery[] {
  return [...usesByNamespace(target, components)]
    .sort(([a], [b]) => Number(a !== undefined) - Number(b !== undefined))
    .map(([namespace, uses]) => deliveryOf(namespace, uses));
}

/** Says which built image the pods should have, and do not. `running` are the images that they have. */
export function unreplacedImage({ components }: Delivery, running: string[]): string | undefined {
  for (const { name, built = '' } of components.flatMap(({ images = [] }) => images)) {
    const original = running.find((image) => new RegExp(`^${imagePattern(name)}$`).test(image));
    if (original && !running.includes(built))
      return `the pods run ${original}, and not the image that was built to replace it. Its source names it in a way that Petri cannot change`;
  }
  return undefined;
}
