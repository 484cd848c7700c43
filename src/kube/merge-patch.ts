type Fields = Record<string, unknown>;

/** The JSON merge patch that turns `before` into `after`, or undefined where they would serialize alike. */
export function mergePatch(before: Fields, after: Fields): Fields | undefined {
  const changes: [string, unknown][] = [];
  for (const name in after) {
    const change = changeOf(own(before, name), after[name]);
    if (change !== undefined) changes.push([name, change]);
  }
  for (const name in before) if (before[name] !== undefined && !Object.hasOwn(after, name)) changes.push([name, null]);
  return changes.length > 0 ? Object.fromEntries(changes) : undefined;
}

function changeOf(old: unknown, next: unknown): unknown {
  if (old === next) return undefined;
  if (next === undefined) return null;
  if (isFields(old) && isFields(next)) return mergePatch(old, next);
  if (!Array.isArray(old) || !Array.isArray(next)) return next;
  return old.length === next.length && old.every((item, index) => changeOf(item, next[index]) === undefined)
    ? undefined
    : next;
}

function own(fields: Fields, name: string): unknown {
  return Object.hasOwn(fields, name) ? fields[name] : undefined;
}

function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
