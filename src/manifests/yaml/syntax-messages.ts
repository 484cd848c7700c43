// The parser says where it got lost. Where the cause is a common one, this says that instead.
import type { YAMLError } from 'yaml';
import { type Place, ManifestError } from '../../system/diagnostics.ts';

export function badIndent(character: string): string {
  return `this line is indented with ${character === '\t' ? 'a tab' : 'a non-breaking space'}, and YAML takes only spaces`;
}

/** Looked for on the error's line and the next. */
const nearCauses: [RegExp, string][] = [
  [/(?<=^[ -]*)\t/m, badIndent('\t')],
  [/(?<=^[ -]*)\u00a0/m, badIndent('\u00a0')],
  [/(?<=:)\u00a0/, 'a non-breaking space follows this colon, where YAML needs a plain space'],
];

/** These lead the parser astray long before it notices. */
const earlierCauses: [RegExp, string][] = [
  [/^```/m, 'this is a Markdown fence, not YAML. Remove it, and the one at the end.'],
  [/^(?:\/\/|\/\*)/m, 'neither JSON nor YAML has this kind of comment. Start it with "#".'],
];

export function syntaxError(
  { message, pos: [offset] }: Pick<YAMLError, 'message' | 'pos'>,
  text: string,
  placeOf: (offset: number) => Place,
): ManifestError {
  const start = offset && text.lastIndexOf('\n', offset - 1) + 1;
  const near = /^.*\n?.*/.exec(text.slice(start, start + 4000))?.[0] ?? '';
  const searches = [
    { causes: earlierCauses, from: 0, within: text.slice(0, start + near.length) },
    { causes: nearCauses, from: start, within: near },
  ];
  for (const { causes, from, within } of searches)
    for (const [pattern, cause] of causes) {
      const index = within.search(pattern);
      if (index >= 0) return new ManifestError(placeOf(from + index), cause);
    }
  const advice = message.startsWith('Nested mappings')
    ? '. Check the indentation here and on the next line, or quote a value that contains ": ".'
    : '';
  return new ManifestError(placeOf(offset), `this is not valid YAML: ${message.slice(0, 200)}${advice}`);
}
