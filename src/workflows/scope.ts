// What each part of a template can see: its inputs, the steps that have ended, and a loop's item.
import { didYouMean, type Path } from '../api/problems.ts';
import { Dag, dependenciesOf } from './dag.ts';
import { type Step, stepsOf, type Template } from './template.ts';
import { type Globals, type Mistake, type Scope, tagMistakes } from './variables.ts';

/** An inline template also sees what the step that holds it sees. */
export function* scopeMistakes(
  template: Template,
  base: Path,
  globals: Globals,
  calleeOf: (step: Step) => Template | undefined,
  outer?: Scope,
): Generator<Mistake> {
  const all = stepsOf(template);
  const firsts = new Map(all.toReversed().map((each) => [each.step.name, each]));
  const steps = new Map([...firsts].reverse().map(([name, { step }]) => [name, step]));
  const dag = template.dag && new Dag(template.dag.tasks);
  const cycles = dag?.cycles();
  const whole: Scope = { template, steps, calleeOf, hasEnded: () => true, outer };
  yield* tagMistakes({ ...template, steps: undefined, dag: undefined }, base, globals, whole);

  for (const { step, path: inner, group } of all) {
    const path = [...base, ...inner];
    const hasEnded = (name: string): boolean =>
      dag ? dag.dependsOn(step.name, name) : (firsts.get(name)?.group ?? group) < group;
    const scope: Scope = { ...whole, hasEnded, step };
    const { inline, hooks, ...own } = step;
    yield* tagMistakes(own, path, globals, scope);
    yield* tagMistakes({ hooks }, path, globals, {
      ...scope,
      hasEnded: (name) => name === step.name || hasEnded(name),
    });
    if (inline) yield* scopeMistakes(inline, [...path, 'inline'], globals, calleeOf, scope);
    if (steps.get(step.name) !== step) yield { path: [...path, 'name'], message: `"${step.name}" is used twice` };
    if (cycles?.has(step.name))
      yield { path, message: `task "${step.name}" depends on itself, directly or through others` };
    for (const name of dag ? dependenciesOf(step).filter((each) => !steps.has(each)) : [])
      yield {
        path,
        message: `task "${step.name}" depends on "${name}", which is not a task of this DAG.${didYouMean(name, steps.keys())}`,
      };
  }
}
