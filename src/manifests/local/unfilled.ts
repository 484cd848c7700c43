// Placeholders in users' files that nothing would fill. Each is refused, since the app would get the placeholder's text.
import { group } from '../../api/names.ts';
import { malformedIn, placeholderStart } from '../../delivery/placeholders.ts';
import { withoutTemplateComments } from '../charts/chart-files.ts';
import { diagnosticOf, ManifestError } from '../../system/diagnostics.ts';
import { isManifestName, maxSourceFileBytes, placesIn, readBytes } from '../files.ts';
import { readYaml } from '../yaml/yaml.ts';

/** Tekton's own variables are written as Petri's placeholders are, and a chart that someone else wrote cannot escape them. */
const tekton = 'tekton.dev/';

const unescaped = /(?<!\$)\$\(params\.[^\s()]*\)?/;

function textOf(file: string): string {
  return String(readBytes(file, maxSourceFileBytes));
}

/** The parts of a file that are not comments, each with its offset. */
function contentOf(file: string, text: string): { text: string; offset: number }[] {
  if (!isManifestName(file) && !file.endsWith('.tpl') && !file.endsWith('Kustomization')) return [{ text, offset: 0 }];
  if (!text.includes('{{')) {
    const scalars: { text: string; offset: number }[] = [];
    try {
      readYaml(file, text, ({ range: [start, end] }) => scalars.push({ text: text.slice(start, end), offset: start }));
      return scalars;
    } catch (error) {
      // The program that reads the file will say what is wrong with it.
      diagnosticOf(error);
    }
  }
  return [{ text: withoutTemplateComments(text).replace(/^ *#.*/gm, (line) => ' '.repeat(line.length)), offset: 0 }];
}

export function hasPlaceholder(file: string): boolean {
  const text = textOf(file);
  return text.includes(placeholderStart) && contentOf(file, text).some((part) => part.text.includes(placeholderStart));
}

/** `why` completes the sentence "$(params.NAME) would not be filled". */
export function refusePlaceholders(files: Iterable<string>, why: string): void {
  const texts = [...files].map((file) => ({ file, text: textOf(file) }));
  if (texts.some(({ text }) => text.includes(tekton))) return;
  for (const { file, text } of texts) {
    if (!text.includes(placeholderStart) || text.includes(`${group}/v`)) continue;
    for (const part of contentOf(file, text)) {
      const found = unescaped.exec(part.text);
      if (found)
        throw new ManifestError(
          placesIn(file, text)(part.offset + found.index),
          `${found[0]} would not be filled ${why}`,
        );
    }
  }
}

/** `names` are the Component's parameters. */
export function refuseMalformedPlaceholders(files: string[], names: ReadonlySet<string>): void {
  for (const file of files) {
    const text = textOf(file);
    if (!malformedIn(text, names)) continue;
    for (const part of contentOf(file, text)) {
      const found = malformedIn(part.text, names);
      if (found) throw new ManifestError(placesIn(file, text)(part.offset + found.index), found.message);
    }
  }
}
