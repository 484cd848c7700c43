// A chart's `.helmignore`, as Helm reads it. The rules look like Git's, and differ from them: see `isIgnoredBy`.
import { join, posix } from 'node:path';
import { ManifestError } from '../../system/diagnostics.ts';
import { mebibyte, readBytes, statOf } from '../files.ts';
import type { Walked } from '../local/folder-walk.ts';

type Rule = { isNegated: boolean; needsFolder: boolean; matches: (name: string) => boolean };

const builtInRule = 'templates/.?*';

/** Helm reads only the file at the top of the chart, and applies it to the subcharts' files too. */
export function helmIgnoreOf(chart: string): (entry: Walked) => boolean {
  const file = join(chart, '.helmignore');
  const lines = statOf(file) ? String(readBytes(file, mebibyte)).split('\n') : [];
  const rules = [...lines, builtInRule].flatMap((line, index) => {
    const text = line.trim();
    if (!text || text.startsWith('#')) return [];
    const rule = text.includes('**') ? undefined : ruleOf(text);
    const cause = text.includes('**') ? 'it does not support "**"' : 'it is not a valid pattern';
    if (!rule) throw new ManifestError({ file, line: index + 1 }, `Helm refuses the rule "${text}": ${cause}`);
    return rule;
  });
  return (entry) => rules.some((rule) => isIgnoredBy(rule, entry));
}

/** A rule that starts with "!" brings nothing back, as Git's does. It ignores all that does not match it. */
function isIgnoredBy({ isNegated, needsFolder, matches }: Rule, { name, kind }: Walked): boolean {
  return ((!needsFolder || kind !== 'file') && matches(name)) !== isNegated;
}

function ruleOf(text: string): Rule | undefined {
  const glob = text.replace(/^!/, '').replace(/\/$/, '');
  const pattern = goPattern(glob.replace(/^\//, ''));
  if (!pattern) return undefined;
  return {
    isNegated: text.startsWith('!'),
    needsFolder: text.endsWith('/'),
    matches: (name) => pattern.test(glob.includes('/') ? name : posix.basename(name)),
  };
}

const literal = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** As Go's `filepath.Match`: `*` and `?` stop at a slash, and `[^a-c]` is the only negated class. */
function goPattern(glob: string): RegExp | undefined {
  let source = '';
  for (const [token] of glob.matchAll(/\[(?:\\.|[^\\\]])*\]|\\.|./gsu)) {
    const part = token.startsWith('[') ? classOf(token) : { '*': '[^/]*', '?': '[^/]' }[token];
    if (token === '\\' || (token.startsWith('[') && !part)) return undefined;
    source += part ?? literal(token.replace(/^\\/, ''));
  }
  return new RegExp(`^${source}$`, 'u');
}

function classOf(token: string): string | undefined {
  const [, negation = '', body = ''] = /^\[(\^?)(.*)\]$/s.exec(token) ?? [];
  const ranges = [...body.matchAll(/(?:\\(.)|([^\\-]))(?:-(?:\\(.)|([^\\-])))?/gsuy)];
  if (!body || ranges.map(([whole]) => whole).join('') !== body) return undefined;
  const parts = ranges.map(([, a, b, c, d]) => {
    const low = a ?? b ?? '';
    const high = c ?? d ?? low;
    return low <= high ? `${literal(low)}-${literal(high)}` : '';
  });
  return `[${negation}${parts.join('')}]`;
}
