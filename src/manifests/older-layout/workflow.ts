// `workflow/experiment.yaml`: a Workflow that waited for its own deployment and cleaned up after itself.
import * as z from 'zod';
import type { Path } from '../../api/problems.ts';
import type { Document } from '../yaml.ts';
import { type Migration, note, parsed } from './migration.ts';

const call = z.looseObject({
  name: z.string(),
  template: z.string().optional(),
  dependencies: z.array(z.string()).optional(),
  depends: z.string().optional(),
});

const template = z.looseObject({
  name: z.string(),
  steps: z.array(z.array(call)).optional(),
  dag: z.looseObject({ tasks: z.array(call) }).optional(),
});

const workflow = z.object({
  spec: z.looseObject({ entrypoint: z.string(), onExit: z.string().optional(), templates: z.array(template) }),
});

type Call = z.infer<typeof call>;
type Template = z.infer<typeof template>;
type Spec = z.infer<typeof workflow>['spec'];
type Conversion = { spec: Spec; say: (path: Path, message: string) => void };

const managedFields = {
  serviceAccountName: 'each run has an account of its own',
  ttlStrategy: 'Petri removes the Workflow once it has its results',
  podGC: "Petri needs the pods' logs",
};

const readsApplication = new RegExp(
  [
    String.raw`\bargocd\s+app\s+(get|wait)\b`,
    // `app` and `apps` are common names too, so they count only straight after the verb.
    String.raw`\b(get|wait)\s+apps?[\s/]`,
    String.raw`\b(get|wait)\b[^\n]*\sapplications?(\.argoproj\.io)?[\s/]`,
    String.raw`kind: *Application\b`,
    String.raw`(/api/v1|argoproj\.io/\S*)/applications/`,
    String.raw`\.status\.health\.status`,
  ].join('|'),
);
const deletes = /\b(kubectl|argocd|kind|helm|vcluster|gcloud|az)\b[^\n]*\b(delete|uninstall)\b|^action delete\b/m;

/** All that a template says, a line per field, with a command's words on one line. */
function textOf(data: unknown): string {
  if (typeof data === 'string') return data;
  if (typeof data !== 'object' || data === null) return '';
  if (Array.isArray(data)) return data.map(textOf).join(' ');
  const { command, args, ...rest } = data as Record<string, unknown>;
  const lines = Object.entries(rest).map(([key, value]) =>
    typeof value === 'string' ? `${key} ${value}` : textOf(value),
  );
  return [textOf([command, args]), ...lines].join('\n').replace(/\\\n/g, ' ');
}

function callsOf({ steps = [], dag }: Template): Call[] {
  return [...steps.flat(), ...(dag?.tasks ?? [])];
}

/** Whether every container that the template leads to matches. */
function onlyDoes(spec: Spec, name: string | undefined, pattern: RegExp, trail: string[] = []): boolean {
  const found = spec.templates.find((each) => each.name === name);
  if (!found || trail.includes(found.name)) return false;
  const calls = callsOf(found);
  if (!calls.length) return pattern.test(textOf(found));
  return calls.every((each) => onlyDoes(spec, each.template, pattern, [...trail, found.name]));
}

function prerequisitesOf({ dependencies = [], depends = '' }: Call): string[] {
  return [...dependencies, ...(depends.match(/(?<![.\w-])[\w-]+/g) ?? [])];
}

function removeCalls(from: Template, dropped: Call[]): void {
  const names = dropped.map(({ name }) => name);
  if (from.steps)
    from.steps = from.steps
      .map((group) => group.filter((each) => !dropped.includes(each)))
      .filter((group) => group.length);
  if (!from.dag) return;
  from.dag.tasks = from.dag.tasks.filter((each) => !dropped.includes(each));
  for (const task of from.dag.tasks) {
    const kept = task.dependencies?.filter((name) => !names.includes(name));
    task.dependencies = kept?.length ? kept : undefined;
    const isMet = (term: string): boolean =>
      prerequisitesOf({ name: '', depends: term }).every((name) => names.includes(name));
    task.depends =
      task.depends
        ?.split(/\s*&&\s*(?![^(]*\))/)
        .filter((term) => !isMet(term))
        .join(' && ') || undefined;
  }
}

/** False if nothing is left of the entry point. */
function dropPolling({ spec, say }: Conversion): boolean {
  const why = 'Petri starts the workflow only when every Application is healthy';
  const index = spec.templates.findIndex(({ name }) => name === spec.entrypoint);
  const entry = spec.templates[index];
  if (!entry) return true;
  // A lone script may well test something after its wait, and dropping that would turn the run into a false pass.
  if (callsOf(entry).length && onlyDoes(spec, entry.name, readsApplication)) {
    say(['entrypoint'], `the workflow only waits for an Application, so it becomes the built-in noop: ${why}`);
    return false;
  }
  for (;;) {
    const first = entry.steps?.[0] ?? entry.dag?.tasks.filter((task) => !prerequisitesOf(task).length) ?? [];
    const polling = first.filter((each) => onlyDoes(spec, each.template, readsApplication));
    if (!polling.length) return true;
    for (const { name } of polling) say(['templates', index, 'name'], `dropped the step "${name}": ${why}`);
    removeCalls(entry, polling);
  }
}

function dropCleanup({ spec, say }: Conversion): void {
  const why = 'Petri removes all that a run made, even where an exit handler never runs';
  const handler = spec.templates.find(({ name }) => name === spec.onExit);
  if (!handler) return;
  if (onlyDoes(spec, handler.name, deletes)) {
    say(['onExit'], `dropped onExit: ${why}`);
    delete spec.onExit;
    return;
  }
  const deleting = callsOf(handler).filter((each) => onlyDoes(spec, each.template, deletes));
  for (const { name } of deleting) say(['onExit'], `dropped the step "${name}" of onExit: ${why}`);
  removeCalls(handler, deleting);
}

function reachedTemplates({ templates, ...rest }: Spec): Template[] {
  const namesIn = (data: unknown): string[] =>
    Array.from(JSON.stringify(data).matchAll(/"(?:entrypoint|template|onExit)":"([^"]+)"/g), ([, name = '']) => name);
  const reached = new Set(namesIn(rest));
  for (const name of reached)
    for (const next of namesIn(templates.filter((each) => each.name === name))) reached.add(next);
  return templates.filter(({ name }) => reached.has(name));
}

/** The spec of a WorkflowTemplate, or nothing if the Workflow did only what Petri now does. */
export function convertWorkflow(document: Document, migration: Migration): Spec | undefined {
  const { spec } = parsed(document, workflow);
  const say = (path: Path, message: string): void => note(migration, document, ['spec', ...path], message);
  if (!dropPolling({ spec, say })) return undefined;
  dropCleanup({ spec, say });
  for (const [field, why] of Object.entries(managedFields)) {
    if (field in spec) say([field], `dropped ${field}: ${why}`);
    Reflect.deleteProperty(spec, field);
  }
  const templates = reachedTemplates(spec);
  for (const each of templates) {
    const at = ['templates', spec.templates.indexOf(each)];
    if (each.serviceAccountName)
      say([...at, 'serviceAccountName'], `dropped serviceAccountName: ${managedFields.serviceAccountName}`);
    delete each.serviceAccountName;
    if (!callsOf(each).length && readsApplication.test(textOf(each)))
      say(
        [...at, 'name'],
        `kept the template "${each.name}", but it reads an Application, which a run's account may not`,
      );
  }
  return { ...spec, templates };
}
