// The `${name}` variables of an admin's templates.
import { variableReference } from '../api/config/cluster-template.ts';

export type Variables = Record<string, unknown>;

/**
 * Fills in variables within the parsed template, so that no value can add to its structure. A value that stands alone
 * keeps its type, and an undefined one leaves its field out. An unknown name becomes a placeholder, and is added to
 * `missing`.
 */
export function fill(template: unknown, variables: Variables, missing = new Set<string>()): unknown {
  if (Array.isArray(template)) return template.map((item) => fill(item, variables, missing));
  if (typeof template === 'object' && template !== null)
    return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, fill(value, variables, missing)]));
  if (typeof template !== 'string') return template;
  const valueOf = (name = '', ifTrue?: string, ifFalse?: string): unknown => {
    if (Object.hasOwn(variables, name))
      return ifTrue === undefined ? variables[name] : variables[name] ? ifTrue : ifFalse;
    missing.add(name);
    return `YOUR-${name.toUpperCase()}`;
  };
  const [first] = template.matchAll(variableReference);
  if (first?.[0] === template) return valueOf(...first.slice(1));
  return template.replace(variableReference, (_, name: string, ifTrue?: string, ifFalse?: string) =>
    String(valueOf(name, ifTrue, ifFalse)),
  );
}

/** `us-central1-a` is in `us-central1`, and `eu-west-1a` in `eu-west-1`. */
export function regionOf(zone: string): string {
  return zone.replace(/(?<=\d)-?[a-z]$/, '');
}
