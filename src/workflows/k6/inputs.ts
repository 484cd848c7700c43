// What a `k6-http` pod reads from ConfigMaps, and so gets without Argo or Kubernetes reading it first.
import { createHash } from 'node:crypto';
import type { WorkflowTarget } from '../parameters.ts';
import { type Call, callsOf, hookCalls, type Parameter, type Template, type TemplateSpec } from '../template.ts';

/** Made with the Workflow: the targets' addresses, and the values of parameters that are long or not plain. */
export const k6InputsName = 'petri-k6-inputs';

/** Made with the Workflow too: the pod's programs. It is also the name of their volume. */
export const k6ProgramsName = 'petri-k6-programs';

/** In the bundle, where the command line puts the files of every test that a `file` parameter names. */
export const k6FilesName = 'petri-k6-files';

/** In that ConfigMap, as JSON: pairs of a `file` parameter and the script's path among the files. */
export const k6EntriesKey = 'entries.json';

/** Among the inputs where the run has faults. The operator then judges the errors, since it knows when those struck. */
export const k6FaultsKey = 'faults';

/** Among the inputs of an interleaved trial, as JSON: its share of the round's load. */
export const k6SlicesKey = 'slices.json';

export const k6WorkFolder = '/petri/work';

/** Starts a parameter's value that is only the name of the input file which holds the real value. */
export const storedValuePrefix = 'petri-k6-value:';

/** Stands for one of `spec.workflow.secrets`. The pod fills it in, so the value is in no Workflow. */
export const secretTag = /\{\{\s*secrets\.(\w+)\s*\}\}/g;

const textParameters = ['script', 'file', 'body', 'headers', 'url', 'path', 'thresholds', 'holds'];
const maxStoredLength = 256 * 1024;

/** Told by its content: a user may have a `k6-http` of their own, and a frozen built-in arrives in the bundle. */
export function isK6(template: Template | undefined): boolean {
  return (
    Array.isArray(template?.volumes) &&
    template.volumes.some((each: { name?: unknown } | null) => each?.name === k6ProgramsName)
  );
}

/**
 * Moves the texts that `k6-http` steps are given out of `spec`, which it changes, and returns the data of the ConfigMap
 * `k6InputsName`. `spec` is the Workflow's, with its arguments and without `templateRef`. Undefined without such a step.
 */
export function moveK6Inputs(spec: TemplateSpec, targets: WorkflowTarget[]): Record<string, string> | undefined {
  const k6Names = spec.templates.filter(isK6).map(({ name }) => name);
  if (!k6Names.length) return undefined;
  const addresses = { target: targets[0]?.address, ...Object.fromEntries(targets.map((t) => [t.name, t.address])) };
  const data: Record<string, string> = { 'addresses.json': JSON.stringify(addresses) };
  const globals = spec.arguments?.parameters ?? [];
  const known = new Map(globals.flatMap(({ name, value }) => (typeof value === 'string' ? [[name, value]] : [])));

  function move(parameter: Parameter, site?: Call['site']): void {
    if (typeof parameter.value !== 'string' || !textParameters.includes(parameter.name)) return;
    const text = filled(filled(parameter.value, known), known);
    if (hasArgoTag(text, site) || (text.length <= 1024 && !/\{\{|[^ -~\n]/.test(text))) return;
    const key = `value-${createHash('sha256').update(text).digest('hex').slice(0, 16)}`;
    data[key] = text;
    parameter.value = storedValuePrefix + key;
  }

  for (const { site } of [...hookCalls(spec, []), ...spec.templates.flatMap((each) => callsOf(each))])
    if (k6Names.includes(site.template)) for (const each of site.arguments?.parameters ?? []) move(each, site);
  if (k6Names.includes(spec.entrypoint)) for (const each of globals) move(each);
  return data;
}

function filled(text: string, known: Map<string, string>): string {
  let length = text.length;
  return text.replace(/\{\{\s*workflow\.parameters\.([-\w]+)\s*\}\}/g, (tag, name: string) => {
    const value = known.get(name) ?? tag;
    length += value.length;
    return length > maxStoredLength ? tag : value;
  });
}

/** Other text between double braces, such as a Mustache template's, is the test's own. */
function hasArgoTag(text: string, site: Call['site'] | undefined): boolean {
  const loops = site && ['withItems', 'withParam', 'withSequence'].some((field) => site[field] !== undefined);
  return (
    /\{\{(=|\s*((workflow|inputs|steps|tasks|pod|node|lastRetry)\.[-\w.]+|retries)\s*\}\})/.test(text) ||
    Boolean(loops && /\{\{\s*item(\.[^{}]+)?\s*\}\}/.test(text))
  );
}

/** The pod reads its parameters from this annotation, in which Kubernetes expands neither `$$` nor `$(NAME)`. */
export const k6ParametersAnnotation = 'experiments.illm.io/k6-parameters';

/** Whether any of a run's templates is a built-in one that runs k6. */
export function usesK6(bundled: { spec: Record<string, unknown> }[]): boolean {
  return bundled.some(({ spec }) => Array.isArray(spec.templates) && (spec.templates as Template[]).some(isK6));
}
