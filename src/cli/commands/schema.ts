import { editorSchema } from '../../manifests/editor-schema.ts';
import { type Context, printJson } from '../context.ts';

export function schema(context: Context): number {
  printJson(context, editorSchema());
  return 0;
}
