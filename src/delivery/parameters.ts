// Which values one use of a Component has, and where each of them goes.
import type { ComponentSpec, Parameter, Source } from '../api/component.ts';
import { isCredentialName } from '../api/masking/credential-names.ts';
import { didYouMean, type Path, type Problem } from '../api/problems.ts';
import { sortedEntries } from './ordering.ts';
import { fitsType, placeholdersIn, type Value, type Values } from './placeholders.ts';

export type Params = Record<string, string>;

/** `a.b[0].c`, with any other dot, bracket, comma or equals sign escaped, as `helm --set` reads it. */
const helmKey = /^(?:\\.|[^\\.[\],=\s])+(?:\[[0-9]{1,4}\])*(?:\.(?:\\.|[^\\.[\],=\s])+(?:\[[0-9]{1,4}\])*)*$/;

const typeNames = { string: 'text', int: 'a whole number', number: 'a number', bool: 'true or false' } as const;

/** Each suggestion compares a name with all others. */
const maxSuggestions = 200;

export function isChart(source: Source): boolean {
  return source.chart !== undefined || source.helm !== undefined;
}

/** The parameters that the Component places itself. All others go to its charts under their own names. */
export function placedNames({ sources }: ComponentSpec): Set<string> {
  return new Set([
    ...placeholdersIn(sources).map(({ name }) => name),
    ...sources.flatMap((source) => source.substitutes ?? []),
  ]);
}

/** Defaults, then what the experiment gave. A value that does not fit its type is left out, and is reported below. */
export function valuesOf({ parameters = [] }: ComponentSpec, given: Params): Values {
  const values = new Map<string, Value>();
  const types = new Map(parameters.map(({ name, type }) => [name, type]));
  const defaults = parameters.flatMap(({ name, default: text }) => (text === undefined ? [] : [[name, text] as const]));
  for (const [name, text] of [...defaults, ...sortedEntries(given)])
    if (fitsType(text, types.get(name))) values.set(name, { text, type: types.get(name) });
  return values;
}

export function typeMismatch({ name, type = 'string' }: Parameter, text: string | undefined): string | undefined {
  if (text === undefined || fitsType(text, type)) return undefined;
  const actual = isCredentialName(name) ? '' : `, not ${JSON.stringify(text)}`;
  return `parameter "${name}" must be ${typeNames[type]}${actual}`;
}

/** `path` leads to the entry in a target's `components`. */
export function parameterProblems(component: string, spec: ComponentSpec, given: Params, path: Path): Problem[] {
  const declared = new Map((spec.parameters ?? []).map((each) => [each.name, each]));
  const placed = placedNames(spec);
  const known = [...declared.keys(), ...placed];
  const hasChart = spec.sources.some(isChart);
  const problems: Problem[] = [];

  for (const [position, [name, text]] of Object.entries(given).entries()) {
    const at = [...path, 'params', name];
    const mismatch = typeMismatch(declared.get(name) ?? { name }, text);
    if (mismatch) problems.push({ path: at, message: mismatch });
    if (placed.has(name)) continue;
    const near = declared.has(name) || position >= maxSuggestions ? '' : didYouMean(name, known);
    if (!hasChart) {
      const advice = near || ` ${howToPlace(name, spec)}`;
      problems.push({
        path: at,
        message: `parameter "${name}" would reach nothing in Component "${component}".${advice}`,
      });
    } else if (!helmKey.test(name)) {
      problems.push({ path: at, message: `"${name}" is not the name of a Helm value, such as image.tag or hosts[0]` });
    } else if (near) {
      const message = `Component "${component}" does not declare "${name}", which goes to its chart as it is.${near}`;
      problems.push({ path: at, message, warning: true });
    }
  }

  for (const name of new Set(known)) {
    const parameter = declared.get(name);
    if (Object.hasOwn(given, name) || parameter?.default !== undefined) continue;
    if (!placed.has(name) && !parameter?.required) continue;
    const near = parameter ? '' : didYouMean(name, declared.keys());
    const advice = near ? ` Its sources use $(params.${name}).${near}` : ' Give it under params.';
    problems.push({ path, message: `Component "${component}" needs a value for parameter "${name}".${advice}` });
  }
  return problems;
}

function howToPlace(name: string, { sources }: ComponentSpec): string {
  return sources.some((source) => source.substitutes)
    ? `Write $(params.${name}) where its files should have the value.`
    : `Write $(params.${name}) in a local folder's files or in a source's kustomize.patches, or add "helm: {}" to a source that is a chart.`;
}
