// The masks in a result's manifest: what each one stood for, and the manifest with values in their places.
import { type Field, mapFields, nameOf, secretSectionOf } from '../../api/masking/mask-manifest.ts';
import { componentName, type ComponentRef } from '../../api/experiment/target.ts';
import { formatPath } from '../../api/problems.ts';
import { redacted } from '../../api/masking/redact.ts';

/** `name` is what the user knows the value by, and `owner` the variant, Component or template that has the value. */
export type ManifestMask = { name: string; owner: string; place: string; field: Field };

/** The name before a mask within a text, as in `X-Api-Key: `, `?token=` or `--password `. */
function nameBefore(before: string): string | undefined {
  if (before.endsWith('://')) return 'url-credentials';
  const lead = before.slice(-150);
  return (/(\w[\w.-]*)\\?["']?\s*[:=]\s*\\?["'`]?(?:\w+ )?$/.exec(lead) ?? /--([\w-]+) +["']?$/.exec(lead))?.[1];
}

function ownerOf({ path, holders }: Field): string {
  const owners = holders.flatMap((holder, index) => {
    const list = path[index - 2];
    if (list === 'components') return componentName(holder as ComponentRef) || String(holder.name);
    return /^(variants|workflowTemplates|configMaps)$/.test(list ?? '') ? String(holder.name) : [];
  });
  return owners.join('.');
}

/** A copy of the manifest, with each mask replaced by what `fill` gives. The masks always come in the same order. */
export function fillMasks<T>(manifest: T, fill: (mask: ManifestMask) => string): T {
  return mapFields(manifest, (field) => {
    const { text, path } = field;
    if (!text.includes(redacted)) return undefined;
    const place = formatPath(path.map((key) => (/^\d+$/.test(key) ? Number(key) : key)));
    const [first = '', ...rest] = text.split(redacted);
    let [result, before] = [first, first];
    for (const after of rest) {
      const value = fill({
        name: nameBefore(before) ?? (nameOf(field) || 'value'),
        owner: ownerOf(field),
        place,
        field,
      });
      result += written(field, before, value) + after;
      before += redacted + after;
    }
    return result;
  });
}

function written(field: Field, before: string, value: string): string {
  if (!before) return secretSectionOf(field) === 'data' ? Buffer.from(value).toString('base64') : value;
  // In a Secret that is written out as text, the mask replaced a whole scalar.
  if (!/kind"?: *["']?Secret\b/.test(field.text) || !/: +$/.test(before)) return value;
  const section = [...before.matchAll(/\b(data|stringData|metadata|spec)"?:/g)].at(-1)?.[1];
  return JSON.stringify(section === 'data' ? Buffer.from(value).toString('base64') : value);
}
