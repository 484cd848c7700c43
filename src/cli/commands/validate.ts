import type { ClusterType } from '../../api/cluster.ts';
import { operatorConfig } from '../../api/config.ts';
import { type Diagnostic, formatDiagnostic, shownPath } from '../../manifests/diagnostics.ts';
import { type Checked, checkPaths } from '../../manifests/project.ts';
import { nothingOnHub } from '../../manifests/resolve.ts';
import { type Context, exitCodes, type HubOptions, printJson } from '../context.ts';
import { kustomizeFor } from '../load.ts';
import { painter, printable } from '../terminal.ts';

export type ValidateOptions = HubOptions & { schemaOnly?: boolean; json?: boolean; cluster?: ClusterType };

export async function validate(context: Context, paths: string[], options: ValidateOptions): Promise<number> {
  const hub = { lookup: nothingOnHub, config: operatorConfig.parse({ images: { local: true } }) };
  const checked = await checkPaths(paths, {
    cluster: options.cluster,
    namespace: options.namespace,
    stdin: () => context.stdin,
    kustomize: kustomizeFor(context, { install: false }),
    hubFor: options.schemaOnly ? undefined : () => Promise.resolve(hub),
  });
  return report(context, checked, options);
}

function report(context: Context, { objects, diagnostics }: Checked, { json }: ValidateOptions): number {
  const errors = diagnostics.filter(({ warning }) => !warning).length;
  const warnings = diagnostics.length - errors;
  const paint = painter(context.stderr, context.env);
  const lines = diagnostics.map((each) => paint(each.warning ? 'yellow' : 'red', printable(formatDiagnostic(each))));
  if (lines.length) context.stderr.write(`${lines.join('\n')}\n`);

  const noted = warnings ? `, ${counted(warnings, 'warning')}` : '';
  if (json) {
    printJson(context, {
      valid: !errors,
      objects: objects.map((object) => ({ ...object, file: shownPath(object.file) })),
      problems: diagnostics.map(problemJson),
    });
  } else if (errors) {
    context.stderr.write(`${counted(errors, 'error')}${noted}\n`);
  } else {
    const kinds = [...new Set(objects.map(({ kind }) => kind))];
    const counts = kinds.map((kind) => counted(objects.filter((object) => object.kind === kind).length, kind));
    context.stdout.write(`Valid: ${counts.join(', ')}${noted}\n`);
  }
  return errors ? exitCodes.badInput : 0;
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function problemJson({ file, line, column, message, warning }: Diagnostic): object {
  return { severity: warning ? 'warning' : 'error', file: shownPath(file), line, column, message };
}
