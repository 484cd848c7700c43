import { manifestSchema } from '../../client/schema.ts';
import { type Context, printJson } from '../context.ts';

export function schema(context: Context): number {
  printJson(context, manifestSchema());
  return 0;
}
