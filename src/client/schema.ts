import { editorSchema } from '../manifests/editor-schema.ts';

/** The JSON Schema of the manifests, for editors. */
export function manifestSchema(): object {
  return editorSchema();
}
