// The API server sorts the keys of every map. Sorting them here too makes a plan the same as what the operator writes.

export function sortedEntries<T>(map: Record<string, T>): [string, T][] {
  return Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
}

export function sortedJson(data: unknown): string {
  return JSON.stringify(data, (_, value: Record<string, unknown> | null) =>
    typeof value === 'object' && value && !Array.isArray(value) ? Object.fromEntries(sortedEntries(value)) : value,
  );
}
