import type { ComponentSpec } from '../../api/component.ts';
import { type Params, valuesOf } from '../../delivery/parameters.ts';
import { fillText, mapStrings } from '../../delivery/placeholders.ts';

/** The images that only the local lab and Kind can run, as named in the strings of a JSON value. */
export function localImagesIn(data: unknown): string[] {
  const names = new Set<string>();
  mapStrings(data, (text) => {
    for (const [, name = '', variable] of text.matchAll(/(?<![\w.-])(petri\.local\/[\w./+:-]+)(\{\{|\$)?/g))
      if (!variable) names.add(name.replace(/\W+$/, ''));
  });
  return [...names];
}

/** Those of one use of a Component. `folderLines` come from the files of its local folders. */
export function componentImages(spec: ComponentSpec, params: Params = {}, folderLines = ''): string[] {
  const values = valuesOf(spec, params);
  const filled = mapStrings([spec.sources, folderLines], (text) => fillText(text, values));
  const isReplaced = (image: string): boolean =>
    spec.images?.some(({ name }) => image === name || image.startsWith(`${name}:`)) ?? false;
  return localImagesIn([filled, [...values.values()]]).filter((image) => !isReplaced(image));
}
