import { stringify } from 'yaml';

/** One document each, quoted so that kubectl, too, reads `no` and `1.10` as text. */
export function yamlOf(objects: unknown[]): string {
  const options = { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false } as const;
  return objects.map((object) => stringify(object, options)).join('---\n');
}
