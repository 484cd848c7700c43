// A hub's configuration as the command line reads it. The hub may be newer than the command line.
import { parse } from 'yaml';
import { type OperatorConfig, operatorConfig } from '../api/config/config.ts';
import { formatPath, type Path } from '../api/problems.ts';
import { messageOf } from '../system/errors.ts';

/** Leaves out only the settings that this version cannot read, and names each of them to `warn`. All others apply. */
export function hubConfigFrom(text: string | undefined, warn: (message: string) => void): OperatorConfig {
  const holder = { config: dataIn(text) };
  for (;;) {
    const parsed = operatorConfig.safeParse(holder.config ?? {});
    if (parsed.success) return parsed.data;
    const paths = parsed.error.issues.flatMap((issue): Path[] =>
      issue.code === 'unrecognized_keys'
        ? issue.keys.map((key) => [...(issue.path as Path), key])
        : [issue.path as Path],
    );
    // Removing a setting may settle the other issues, so the rest is parsed again each time.
    const removed = remove(holder, ['config', ...(paths[0] ?? [])]).slice(1);
    if (!removed.length) throw new Error("The hub's configuration cannot be read: it is not a map of settings.");
    warn(`this version of petri cannot read ${formatPath(removed)} in the hub's configuration, and applies the rest`);
  }
}

function dataIn(text = ''): unknown {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`The hub's configuration is not valid YAML: ${messageOf(error)}`, { cause: error });
  }
}

/** Removes the value at `path`, or the nearest one above it where a required field is missing. Returns its path. */
function remove(parent: object, [step = '', ...below]: Path): Path {
  const child: unknown = Reflect.get(parent, step);
  if (below[0] !== undefined && typeof child === 'object' && child && Object.hasOwn(child, below[0]))
    return [step, ...remove(child, below)];
  if (Array.isArray(parent)) parent.splice(Number(step), 1);
  else Reflect.deleteProperty(parent, step);
  return [step];
}
