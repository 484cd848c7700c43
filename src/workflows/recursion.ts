// Calls that lead back to their own template with nothing to stop them.
import type { Path } from '../api/problems.ts';
import { type Call, calleeOf, callsOf, type Library, type Place, type Template } from './template.ts';

export type EndlessCall = { library: Library; path: Path; message: string };

/** A depth-first search with a stack of its own, since a generated chain of templates can be thousands long. */
export function* endlessCalls(places: Place[], libraries: Library[]): Generator<EndlessCall> {
  const visited = new Set<Template>();
  const depthOf = new Map<Template, number>();
  const trail: { place: Place; calls: Call[] }[] = [];

  function enter(place: Place): void {
    if (visited.has(place.template)) return;
    visited.add(place.template);
    depthOf.set(place.template, trail.length);
    const calls = callsOf(place.template, place.path).filter(({ conditional }) => !conditional);
    trail.push({ place, calls: calls.reverse() });
  }

  for (const start of places) {
    enter(start);
    for (let top = trail.at(-1); top; top = trail.at(-1)) {
      const call = top.calls.pop();
      if (!call) {
        depthOf.delete(top.place.template);
        trail.pop();
        continue;
      }
      const next = calleeOf(call.site, top.place.library, libraries);
      if (!next) continue;
      const depth = depthOf.get(next.template);
      if (depth === undefined) enter(next);
      else {
        const cycle = [...trail.slice(depth).map(({ place }) => place), next];
        yield { library: top.place.library, path: call.path, message: describeCycle(cycle) };
      }
    }
  }
}

function describeCycle(cycle: Place[]): string {
  const crosses = new Set(cycle.map(({ library }) => library)).size > 1;
  const names = cycle.map(({ library, template }) => (crosses ? `${library.name}/${template.name}` : template.name));
  return `this recursion never ends: ${names.join(' -> ')}. Give one of these calls a "when".`;
}
