// Which files of a chart go into its snapshot: those that Helm loads, less those that Git ignores and no template reads.
import { isAbsolute, join, posix, resolve } from 'node:path';
import { mapStrings } from '../../delivery/placeholders.ts';
import { ManifestError } from '../../system/diagnostics.ts';
import { isFolder, listFolder, maxSourceFileBytes, readBytes, readText, refuseBrokenLinks, statOf } from '../files.ts';
import { walk, type Walked } from '../local/folder-walk.ts';
import { gitIgnoreFor } from '../local/git-ignore.ts';
import { helmIgnoreOf } from './helm-ignore.ts';
import { readYaml, valueAt } from '../yaml/yaml.ts';

export type ChartFiles = {
  files: string[];
  /** The templates, the values, and the files that templates read. */
  rendered: string[];
  /** Whether a value could name one more file, which Git ignores, for a template to read. */
  dependsOnValues: boolean;
};

export type ChartOptions = {
  /** Whole paths. Helm reads these even if `.helmignore` lists them. */
  valuesFiles?: string[];
  /** Any other values that the chart is given. */
  values?: unknown;
};

/** The start of a name that lies in an unpacked subchart. */
const subchart = /^(charts\/[^/]+\/)*/;

/** What Helm itself reads, by its name within a chart. */
const helmsOwn = {
  file: /^((Chart|requirements)\.(yaml|lock)|values\.(yaml|schema\.json)|templates\/.*|crds\/.*\.(ya?ml|json)|charts\/[^/]+\.tgz)$/s,
  folder: /^((templates|crds)(\/.*)?|charts(\/[^/._][^/]*)?)$/s,
};

const withinChart = ({ name }: Walked): string => name.replace(subchart, '');

function isHelmsOwn(entry: Walked): boolean {
  const name = withinChart(entry);
  return (entry.kind !== 'folder' && helmsOwn.file.test(name)) || (entry.kind !== 'file' && helmsOwn.folder.test(name));
}

export function chartFiles(root: string, { valuesFiles = [], values }: ChartOptions = {}): ChartFiles {
  const charts = [...withLocalDependencies(root)].map((folder) => ({ folder, ...listChart(folder) }));
  const kept = charts.flatMap((chart) => chart.kept);
  const sources = kept.filter((entry) => /^(templates\/|values\.yaml$)/.test(withinChart(entry)));
  const texts = [...sources.map(({ path }) => path), ...valuesFiles].map((file) =>
    String(readBytes(file, maxSourceFileBytes)),
  );
  mapStrings(values, (text) => texts.push(text));
  const { isRead, takesNames } = filesReadBy(texts);

  const needed = charts.flatMap(({ folder, hasIgnored, isHelmIgnored }) => {
    const skip = (entry: Walked): boolean =>
      isHelmIgnored(entry) || (entry.kind !== 'folder' && !isRead?.(withinChart(entry)));
    return isRead && hasIgnored ? walk(folder, { skip }) : [];
  });
  const rendered = [...kept, ...needed].filter(
    (entry) => /^(templates\/|crds\/|values\.yaml$)/.test(withinChart(entry)) || isRead?.(withinChart(entry)),
  );
  // Argo CD's Helm needs the rules too, or it would load the values files and dependencies that they list.
  const rules = charts.map(({ folder }) => join(folder, '.helmignore')).filter(statOf);
  return {
    files: [...new Set([...[...kept, ...needed].map(({ path }) => path), ...rules, ...valuesFiles])],
    rendered: [...new Set([...rendered.map(({ path }) => path), ...valuesFiles])],
    dependsOnValues: takesNames && charts.some(({ hasIgnored }) => hasIgnored),
  };
}

function listChart(folder: string): { kept: Walked[]; hasIgnored: boolean; isHelmIgnored: (entry: Walked) => boolean } {
  const [isHelmIgnored, isGitIgnored] = [helmIgnoreOf(folder), gitIgnoreFor(folder)];
  let hasIgnored = false;
  const kept = walk(folder, {
    skip(entry) {
      if (isHelmIgnored(entry)) return true;
      const isLeftOut = !isHelmsOwn(entry) && isGitIgnored(entry.path);
      hasIgnored ||= isLeftOut;
      return isLeftOut;
    },
  });
  if (!kept.some(({ name }) => name === 'Chart.yaml'))
    throw new ManifestError(
      { file: join(folder, '.helmignore') },
      'these rules hide Chart.yaml from Helm. A rule that starts with "!" ignores all that does not match it.',
    );
  return { kept, hasIgnored, isHelmIgnored };
}

/** The chart's folder, and those of its `file://` dependencies, and of theirs. */
function withLocalDependencies(root: string): Set<string> {
  const folders = new Set([root]);
  for (const folder of folders)
    for (const file of ['Chart.yaml', 'requirements.yaml'].map((name) => join(folder, name)).filter(statOf)) {
      const [document] = readYaml(file, readText(file)).documents;
      const dependencies = valueAt(document?.value, ['dependencies']);
      for (const [index, dependency] of (Array.isArray(dependencies) ? dependencies : []).entries()) {
        const path = /^file:\/\/(.*)/.exec(String(valueAt(dependency, ['repository'])))?.[1];
        if (path === undefined) continue;
        const target = resolve(folder, path);
        if (!isAbsolute(path) && statOf(join(target, 'Chart.yaml'))) folders.add(target);
        else if (folder === root && !isDownloaded(folder, String(valueAt(dependency, ['name'])))) {
          refuseBrokenLinks([join(target, 'Chart.yaml')]);
          const message = isAbsolute(path)
            ? `Argo CD cannot read "${path}". Write the path relative to the chart, or run "helm dependency build".`
            : `there is no chart at "${path}"`;
          throw new ManifestError(document?.locate(['dependencies', index, 'repository']) ?? { file }, message);
        }
      }
    }
  return folders;
}

function isDownloaded(chart: string, name: string): boolean {
  const charts = join(chart, 'charts');
  const { files = [], folders = [] } = isFolder(charts) ? listFolder(charts) : {};
  return [...files, ...folders].some((path) => path.startsWith(join(charts, name)));
}

/** `isRead` is absent if no text uses `.Files`. `takesNames` is true if a name that is given to `.Files` is computed. */
function filesReadBy(texts: string[]): { isRead?: (name: string) => boolean; takesNames: boolean } {
  const users = texts.filter((text) => text.includes('.Files')).map(withoutTemplateComments);
  const globs = new Set<string>();
  let takesNames = false;
  for (const text of users) {
    let isComputed = false;
    for (const [, method, name] of text.matchAll(/\.Files\b(?:\.(\w+)(?:\s+\\?["`]([^"`\\]*))?)?/g)) {
      if (name !== undefined) globs.add(name);
      else if (method?.startsWith('As')) globs.add('**');
      else isComputed = true;
    }
    if (/\brange\b[^{}]{0,200}?\.Files\s*-?\}\}/.test(text)) globs.add('**');
    // `.Files.Get $path` within a range over a glob reads only what that glob names, but that cannot be told from here.
    if (isComputed) for (const [, quoted = ''] of text.matchAll(/"([^"\s]*[/.][^"\s]*)"/g)) globs.add(globOf(quoted));
    takesNames ||= isComputed;
  }
  if (!globs.size && !takesNames) return { takesNames };
  const patterns = [...globs].map(filesPattern);
  const words = new Set(takesNames ? texts.flatMap(namesIn) : []);
  const isNamed = (name: string): boolean =>
    [name, posix.basename(name)].some((each) => words.has(each)) ||
    [name, posix.basename(name)].some((each) => words.has(each.replace(/(?<=[^/])\.[^./]+$/, '')));
  return { isRead: (name) => isNamed(name) || patterns.some((pattern) => pattern.test(name)), takesNames };
}

export function withoutTemplateComments(text: string): string {
  return text.replace(/\{\{-?\s*\/\*.*?(\*\/|$)/gs, (comment) => comment.replace(/[^\n]/g, ' '));
}

/** The words of a text that could be a file's name. Keys and comments are none. */
function namesIn(text: string): string[] {
  return text.replace(/(^|\s)#.*/g, '').match(/[^\s"'`,[\]{}():]+:?/g) ?? [];
}

/** `files/%s.conf` is `files/*.conf`. A format with no letter of its own would match any file, and matches none. */
function globOf(format: string): string {
  return /[a-z]/i.test(format.replace(/%[a-z]/g, '')) ? format.replace(/%[a-z]/g, '*') : '';
}

/** As `.Files.Glob` reads a pattern: `*` stops at a slash, `**` does not, and `{a,b}` is either. */
function filesPattern(glob: string): RegExp {
  const escaped = (text: string): string =>
    text.replace(/\*\*+|\[[^\]]*\]|[^\w/]/g, (token) => {
      if (token.startsWith('**')) return '.*';
      return token === '*' ? '[^/]*' : token === '?' || token.length > 1 ? '[^/]' : `\\${token}`;
    });
  const parts = glob.split(/\{([^{}]*)\}/);
  const source = parts.map((part, index) =>
    index % 2 ? `(${part.split(',').map(escaped).join('|')})` : escaped(part),
  );
  return new RegExp(`^${source.join('')}$`, 's');
}
