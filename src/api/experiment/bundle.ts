import * as z from 'zod';
import { componentSpec } from '../component.ts';
import { objectName, opaque, stringMap } from '../fields.ts';

/** Everything that an experiment names, by value, so that it belongs to one run and cannot change under it. */
export const bundle = z.strictObject({
  components: z
    .array(z.strictObject({ name: objectName, spec: componentSpec }))
    .max(100)
    .optional(),
  workflowTemplates: z
    .array(z.strictObject({ name: objectName, clusterScope: z.boolean().optional(), spec: opaque }))
    .max(100)
    .optional(),
  configMaps: z
    .array(
      z.strictObject({
        name: objectName,
        labels: stringMap.optional(),
        annotations: stringMap.optional(),
        data: stringMap.optional(),
        binaryData: stringMap.optional(),
      }),
    )
    .max(100)
    .optional(),
});

export type Bundle = z.infer<typeof bundle>;
export type BundledTemplate = NonNullable<Bundle['workflowTemplates']>[number];
export type BundledConfigMap = NonNullable<Bundle['configMaps']>[number];

type ConfigMapManifest = Pick<BundledConfigMap, 'data' | 'binaryData'> & {
  metadata: Partial<Pick<BundledConfigMap, 'name' | 'labels' | 'annotations'>>;
};

/** The labels matter: Argo Workflows reads a parameter only from a ConfigMap that is labelled for it. */
export function bundledConfigMap({ metadata, data, binaryData }: ConfigMapManifest): BundledConfigMap {
  // kubectl's annotation holds a second copy of the whole ConfigMap.
  const annotations = Object.entries(metadata.annotations ?? {}).filter(
    ([key]) => !key.startsWith('kubectl.kubernetes.io/'),
  );
  return {
    name: metadata.name ?? '',
    ...(metadata.labels && { labels: metadata.labels }),
    ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
    data,
    binaryData,
  };
}

/** Lookups take the first match, so `first` wins. */
export function mergeBundles(first: Bundle = {}, second: Bundle = {}): Required<Bundle> {
  return {
    components: [...(first.components ?? []), ...(second.components ?? [])],
    workflowTemplates: [...(first.workflowTemplates ?? []), ...(second.workflowTemplates ?? [])],
    configMaps: [...(first.configMaps ?? []), ...(second.configMaps ?? [])],
  };
}
