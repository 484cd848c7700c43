// A Workflow that waited for its own deployment and cleaned up after itself, without the steps that did only that.
import type { Path } from '../../api/problems.ts';
import { dependenciesOf } from '../../workflows/dag.ts';
import { turnIntoStrings } from '../../workflows/strings.ts';
import {
  calleeOf,
  callsFrom,
  type Library,
  nestedTemplates,
  type Place,
  reachedFrom,
  startingCalls,
  type Step,
  stepsOf,
  type Template,
  type TemplateSpec,
  templateSpec,
} from '../../workflows/template.ts';
import { type Document, partOf, valueAt } from '../yaml/yaml.ts';
import { fault, kindOf, type Migration, nameOf, note, parsed } from './migration.ts';
import { applicationUse, deletesPods, onlyServes, type Purpose, trimScript } from './step-purpose.ts';

/** A template or a Workflow, with the part of its file that has `spec`. */
export type Written = Library & { document: Document };

type Conversion = {
  libraries: Written[];
  /** How many places call each template. One that is shared cannot be changed for the sake of one caller. */
  callers: Map<Template, number>;
  say: (at: Pick<Place, 'library' | 'path'>, message: string, report?: typeof note) => void;
};

const reasons: Record<Purpose, string> = {
  wait: 'Petri starts the workflow only when every Application is healthy',
  delete: 'Petri removes all that a run made, even where an exit handler never runs',
};

const managedFields = {
  serviceAccountName: 'each run has an account of its own',
  ttlStrategy: 'Petri removes the Workflow once it has its results',
  podGC: "Petri needs the pods' logs",
};

/** `templates` may be absent, as they are beside a `workflowTemplateRef`. */
export function readWorkflow(whole: Document): Written {
  const document = partOf(whole, kindOf(whole) === 'CronWorkflow' ? ['spec', 'workflowSpec'] : ['spec']);
  turnIntoStrings(document.value, (path) => document.textAt(path));
  const spec = parsed(document, templateSpec.partial({ templates: true }));
  return {
    name: nameOf(whole),
    clusterScope: kindOf(whole) === 'ClusterWorkflowTemplate',
    spec: { ...spec, templates: spec.templates ?? [] },
    document,
  };
}

function calledBy(step: Step, from: Place, { libraries }: Conversion): Place | undefined {
  return step.inline ? { ...from, template: step.inline } : calleeOf(step, from.library, libraries);
}

/** The templates with a pod that `place` leads to. Undefined if something on the way is unknown, or is used further. */
function leavesOf(
  place: Place | undefined,
  conversion: Conversion,
  seen = new Set<Template>(),
): Template[] | undefined {
  if (!place || place.template.outputs) return undefined;
  if (seen.has(place.template)) return [];
  seen.add(place.template);
  const steps = stepsOf(place.template);
  if (steps.length === 0) return [place.template];
  const leaves = steps.map(({ step }) =>
    (step.hooks ?? step.onExit) ? undefined : leavesOf(calledBy(step, place, conversion), conversion, seen),
  );
  return leaves.every((each) => each !== undefined) ? leaves.flat() : undefined;
}

function onlyDoes(purpose: Purpose, place: Place | undefined, conversion: Conversion): boolean {
  const leaves = leavesOf(place, conversion) ?? [];
  return leaves.length > 0 && leaves.every((each) => onlyServes(purpose, each));
}

function termsOf({ depends }: Step): string[] {
  return depends?.split(/\s*&&\s*(?![^(]*\))/) ?? [];
}

/** The steps whose outputs or outcome something else in the template reads. */
function usedSteps(template: Template): Set<string> {
  const tags = JSON.stringify(template).matchAll(/\b(?:steps|tasks)(?:\.|\[\\?['"])([-\w]+)/g);
  const terms = (template.dag?.tasks ?? []).flatMap(termsOf).filter((term) => !/^[-\w]+(\.Succeeded)?$/.test(term));
  const target = valueAt(template.dag, ['target']);
  return new Set([
    ...Array.from(tags, ([, name = '']) => name),
    ...terms.flatMap((depends) => dependenciesOf({ name: '', depends })),
    ...(typeof target === 'string' ? target.split(' ') : []),
  ]);
}

/** A task that came after a dropped one now comes after what that one waited for. */
function removeStep(from: Template, dropped: Step): void {
  from.steps &&= from.steps.map((group) => group.filter((each) => each !== dropped)).filter((group) => group.length);
  if (!from.dag) return;
  from.dag.tasks = from.dag.tasks.filter((each) => each !== dropped);
  for (const task of from.dag.tasks.filter((each) => dependenciesOf(each).includes(dropped.name))) {
    const names = task.dependencies?.flatMap((name) => (name === dropped.name ? dependenciesOf(dropped) : name));
    task.dependencies = names?.length ? [...new Set(names)] : undefined;
    const terms = termsOf(task).flatMap((term) => (term.split('.')[0] === dropped.name ? termsOf(dropped) : term));
    task.depends = terms.join(' && ') || undefined;
  }
}

function firstSteps({ steps, dag }: Template): Step[] {
  return steps?.[0] ?? dag?.tasks.filter((task) => dependenciesOf(task).length === 0) ?? [];
}

function isLast(step: Step, { steps, dag }: Template): boolean {
  return steps?.at(-1)?.includes(step) ?? !dag?.tasks.some((task) => dependenciesOf(task).includes(step.name));
}

/** Drops the waits with which `place` starts, or the deletions with which it ends, at any depth. */
function trim(purpose: Purpose, place: Place, conversion: Conversion): void {
  const { template } = place;
  if ((conversion.callers.get(template) ?? 1) > 1) return;
  if (trimScript(purpose, template)) {
    const what = purpose === 'wait' ? 'wait for an Application' : 'clean up';
    conversion.say(place, `dropped the commands of "${template.name}" that ${what}: ${reasons[purpose]}`);
  }
  const used = usedSteps(template);
  const candidates = (): Step[] =>
    purpose === 'wait'
      ? firstSteps(template)
      : stepsOf(template)
          .map(({ step }) => step)
          .reverse();
  const isDroppable = (step: Step): boolean => {
    const callee = calledBy(step, place, conversion);
    if (step.hooks || step.onExit || used.has(step.name) || !onlyDoes(purpose, callee, conversion)) return false;
    return purpose === 'wait' || isLast(step, template) || !leavesOf(callee, conversion)?.some(deletesPods);
  };
  for (let step; stepsOf(template).length > 1 && (step = candidates().find(isDroppable));) {
    conversion.say(place, `dropped the step "${step.name}": ${reasons[purpose]}`);
    removeStep(template, step);
  }
  for (const step of candidates().filter((each) => purpose === 'wait' || isLast(each, template))) {
    const callee = calledBy(step, place, conversion);
    if (callee && !used.has(step.name)) trim(purpose, callee, conversion);
  }
}

/** False if nothing is left to run. */
function dropWaitsAndCleanup(root: Written, conversion: Conversion): boolean {
  const { spec } = root;
  const [entry, handler] = [spec.entrypoint, spec.onExit].map((template) =>
    template ? calleeOf({ template }, root, conversion.libraries) : undefined,
  );
  if (onlyDoes('delete', handler, conversion)) {
    conversion.say({ library: root, path: ['spec', 'onExit'] }, `dropped onExit: ${reasons.delete}`);
    delete spec.onExit;
  } else if (handler) trim('delete', handler, conversion);
  if (!entry) return true;
  if (!onlyDoes('wait', entry, conversion)) {
    trim('wait', entry, conversion);
    return true;
  }
  const hasHandlers = Boolean(spec.onExit ?? spec.hooks);
  const outcome = hasHandlers ? 'only its exit handler and hooks are left' : 'it becomes the built-in noop';
  const message = `the workflow only waits for an Application, so ${outcome}: ${reasons.wait}`;
  conversion.say({ library: root, path: ['spec', 'entrypoint'] }, message);
  for (const field of Object.keys(entry.template)) if (field !== 'name') delete entry.template[field];
  entry.template.suspend = { duration: '0' };
  return hasHandlers;
}

function reportApplicationUse(root: Written, conversion: Conversion): void {
  const places = reachedFrom(root, conversion.libraries);
  const stepNames = new Map<Template | undefined, string>();
  for (const place of places)
    for (const { template } of nestedTemplates(place.template))
      for (const { step } of stepsOf(template)) stepNames.set(calledBy(step, place, conversion)?.template, step.name);
  for (const place of places)
    for (const { template } of nestedTemplates(place.template)) {
      const use = applicationUse(template);
      const step = `the step "${stepNames.get(template) ?? template.name}"`;
      if (use === 'may')
        conversion.say(place, `kept ${step}, but it reads an Application, which a run's account may not`);
      if (use !== 'needs') continue;
      const advice = `Take out the commands that use the Application: ${reasons.wait}, and removes them itself.`;
      const message = `${step} uses an Application, which a run's account may not, and dropping it could drop a test`;
      conversion.say(place, `${message}. ${advice}`, fault);
    }
}

function conversionOf(root: Written, libraries: Written[], migration: Migration): Conversion {
  const callers = new Map<Template, number>();
  for (const { call, from } of callsFrom(startingCalls(root), root, libraries, new Map())) {
    const callee = calleeOf(call.site, from, libraries)?.template;
    if (callee) callers.set(callee, (callers.get(callee) ?? 0) + 1);
  }
  const say: Conversion['say'] = ({ library, path }, message, report = note) => {
    const { document } = libraries.find((each) => each === library) ?? root;
    report(migration, document, path.slice(1), message);
  };
  return { libraries, callers, say };
}

/** Whether all that the Workflow runs is a wait or a deletion. */
export function testsNothing(root: Written, libraries: Written[]): boolean {
  const conversion = conversionOf(root, libraries, { files: new Map(), notes: [] });
  return startingCalls(root).every(({ site }) =>
    (['wait', 'delete'] as const).some((purpose) => onlyDoes(purpose, calleeOf(site, root, libraries), conversion)),
  );
}

/**
 * The spec of a WorkflowTemplate, or nothing if the Workflow did only what Petri now does. It changes `root`, and
 * those of `libraries` that it calls.
 */
export function convertWorkflow(root: Written, libraries: Written[], migration: Migration): TemplateSpec | undefined {
  const conversion = conversionOf(root, libraries, migration);
  if (!dropWaitsAndCleanup(root, conversion)) return undefined;
  reportApplicationUse(root, conversion);
  const own = reachedFrom(root, libraries).filter(({ library }) => library === root);
  const drop = (owner: TemplateSpec | Template, path: Path): void => {
    for (const [field, why] of Object.entries(managedFields)) {
      if (field in owner) conversion.say({ library: root, path: [...path, field] }, `dropped ${field}: ${why}`);
      delete owner[field];
    }
  };
  drop(root.spec, ['spec']);
  for (const { template, path } of own) drop(template, path);
  return { ...root.spec, templates: own.map(({ template }) => template) };
}
