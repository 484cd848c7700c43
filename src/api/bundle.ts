import * as z from 'zod';
import { componentSpec } from './component.ts';
import { objectName, opaque, stringMap } from './fields.ts';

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
    .array(z.strictObject({ name: objectName, data: stringMap.optional(), binaryData: stringMap.optional() }))
    .max(100)
    .optional(),
});

export type Bundle = z.infer<typeof bundle>;
export type BundledTemplate = NonNullable<Bundle['workflowTemplates']>[number];

/** Lookups take the first match, so `first` wins. */
export function mergeBundles(first: Bundle = {}, second: Bundle = {}): Required<Bundle> {
  return {
    components: [...(first.components ?? []), ...(second.components ?? [])],
    workflowTemplates: [...(first.workflowTemplates ?? []), ...(second.workflowTemplates ?? [])],
    configMaps: [...(first.configMaps ?? []), ...(second.configMaps ?? [])],
  };
}
