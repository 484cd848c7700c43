// A parameter is text, so a null cannot travel as one. A chart would get the word "null" and keep using it.
import type { ComponentSpec } from '../../api/component.ts';
import type { ComparisonSpec } from '../../api/comparison/comparison.ts';
import type { Path, Problem } from '../../api/problems.ts';
import { isChart, type Params } from '../../delivery/parameters.ts';
import type { Entry } from '../objects.ts';
import { valueAt } from '../yaml/yaml.ts';

function goesToChart({ sources, parameters = [] }: ComponentSpec, name: string): boolean {
  const isText = parameters.some((each) => each.name === name && each.type === 'string');
  return !isText && sources.some(isChart) && !sources.some(({ substitutes }) => substitutes?.includes(name));
}

function messageFor(name: string): string {
  return `a parameter is text, so "${name}" cannot be null. To remove the chart's default, put the null in the Component's helm.values. For the word itself, write it in quotes.`;
}

const isNullText = (text: string): boolean => /^(null|Null|NULL|~)$/.test(text);

/** `path` leads to the entry in a target's `components`, and `pathOf` from there to the place in the run's file. */
export function nullParameters(
  spec: ComponentSpec,
  given: Params,
  path: Path,
  { document }: Entry,
  pathOf: (path: Path) => Path,
): Problem[] {
  return Object.entries(given).flatMap(([name, text]) => {
    if (!isNullText(text) || !goesToChart(spec, name)) return [];
    const at = [...path, 'params', name];
    // The value of a matrix is one of its axis's `values`.
    const axis = valueAt(document.value, pathOf(at)) as NonNullable<ComparisonSpec['matrix']>[number] | undefined;
    const written = (axis?.values ?? []).map((_, index) => [...pathOf(at), 'values', index]);
    return [pathOf(at), ...written].some((each) => document.hasNullAt?.(each))
      ? { path: at, message: messageFor(name) }
      : [];
  });
}

/** Those in a Component's own file. */
export function nullDefaults(spec: ComponentSpec, { document }: Entry): Problem[] {
  return (spec.parameters ?? []).flatMap(({ name }, index) => {
    const path = ['spec', 'parameters', index, 'default'];
    return document.hasNullAt?.(path) && goesToChart(spec, name) ? { path, message: messageFor(name) } : [];
  });
}
