import type { ClusterType } from '../../api/experiment/cluster.ts';
import { localDefaults } from '../../api/config/config.ts';
import { type Diagnostic, formatDiagnostic, shownPath } from '../../system/diagnostics.ts';
import { type Checked, type CheckOptions, checkPaths } from '../../manifests/project.ts';
import { type Lookup, nothingOnHub } from '../../manifests/resolve.ts';
import { builtInNames } from '../../workflows/built-in.ts';
import { type Context, exitCodes, type HubOptions, printJson } from '../context.ts';
import type { Hub } from '../../client/hub.ts';
import { hubPolicyProblems } from '../../client/hub-policy.ts';
import { kustomizeFor } from '../../client/load.ts';
import { painter, printable } from '../output/terminal.ts';

export type ValidateOptions = HubOptions & { schemaOnly?: boolean; json?: boolean; cluster?: ClusterType };

export async function validate(context: Context, paths: string[], options: ValidateOptions): Promise<number> {
  const reference = referenceHub(context, options);
  try {
    const checked = await checkPaths(paths, {
      cluster: options.cluster,
      namespace: options.namespace,
      stdin: () => context.stdin,
      kustomize: kustomizeFor(context, { install: false }),
      hubFor: options.schemaOnly ? undefined : reference.hubFor,
      denied: hubPolicyProblems,
    });
    return report(context, checked, options);
  } finally {
    await reference.close();
  }
}

type ReferenceHub = { hubFor: NonNullable<CheckOptions['hubFor']>; close(): Promise<unknown> };

/** The hub that a run would use. Reaching the local one costs more than the whole check, so it waits for a name that no file has. */
function referenceHub(context: Context, options: HubOptions): ReferenceHub {
  const isRemote = options.context !== undefined || options.kubeconfig !== undefined;
  let opening: Promise<Hub | undefined> | undefined;
  const open = (): Promise<Hub | undefined> =>
    (opening ??= import('../../client/hub.ts').then(({ openHub }) => openHub(context, options)));

  async function lookupIn(namespace: string): Promise<Lookup> {
    const hub = await open();
    return hub ? (await import('../../operator/lookup.ts')).hubLookup(hub.kube, namespace) : nothingOnHub;
  }

  const defaults = localDefaults();
  return {
    async hubFor(namespace) {
      const lookup: Lookup = {
        component: async (name) => (await lookupIn(namespace)).component(name),
        template: async (name, clusterScope) =>
          !isRemote && builtInNames.some((each) => each === name)
            ? undefined
            : (await lookupIn(namespace)).template(name, clusterScope),
        names: async (kind) => (await lookupIn(namespace)).names(kind),
      };
      return { lookup, config: (isRemote && (await (await open())?.config())) || defaults };
    },
    close: async () => (await opening?.catch(() => undefined))?.close(),
  };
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
