import type { ClusterChoice } from '../../api/experiment/cluster.ts';
import type { HubOptions } from '../../client/session.ts';
import { validatePaths } from '../../client/validate.ts';
import type { Checked } from '../../manifests/project.ts';
import { counted } from '../../report/figures.ts';
import { formatDiagnostic, problemOf, shownPath } from '../../system/diagnostics.ts';
import { printable } from '../../system/text.ts';
import { type Context, exitCodes, printJson } from '../context.ts';
import { painter } from '../output/terminal.ts';
import { withSession } from '../session.ts';

export type ValidateOptions = HubOptions & { schemaOnly?: boolean; json?: boolean; cluster?: ClusterChoice };

export async function validate(context: Context, paths: string[], options: ValidateOptions): Promise<number> {
  return report(
    context,
    await withSession(context, options, (session) => validatePaths(session, paths, options)),
    options,
  );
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
      problems: diagnostics.map(problemOf),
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
