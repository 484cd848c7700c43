// zod's issues, in the words of someone who is editing YAML.
import type * as z from 'zod';
import { didYouMean, formatPath, type Path } from '../../api/problems.ts';

type Definition = {
  shape?: Record<string, z.ZodType>;
  innerType?: z.ZodType;
  element?: z.ZodType;
  valueType?: z.ZodType;
};

const typeNames: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

function definitionOf(schema: z.ZodType | undefined): Definition {
  const definition = (schema?.def ?? {}) as Definition;
  return definition.innerType ? definitionOf(definition.innerType) : definition;
}

/** The names that the map at `path` may have. */
export function fieldsAt(schema: z.ZodType, path: Path): string[] {
  const found = path.reduce<z.ZodType | undefined>((current, step) => {
    const { shape, element, valueType } = definitionOf(current);
    return shape?.[step] ?? element ?? valueType;
  }, schema);
  return Object.keys(definitionOf(found).shape ?? {});
}

/** The one candidate that was surely meant. */
export function nearest(word: string, candidates: string[]): string | undefined {
  const advice = didYouMean(word, candidates);
  const named = candidates.filter((candidate) => advice.includes(`"${candidate}"`));
  return named.length === 1 ? named[0] : undefined;
}

export function unknownFieldMessage(schema: z.ZodType, parent: Path, key: string): string {
  const fields = fieldsAt(schema, parent);
  const name = (path: Path): string => (path.length ? formatPath(path) : 'the top level');
  const neighbours = [
    ...fields.flatMap((field) => [
      [...parent, field],
      [...parent, field, 0],
    ]),
    ...parent.map((_, index) => parent.slice(0, parent.length - index - 1)),
  ];
  const home = neighbours.find((path) => fieldsAt(schema, path).includes(key));
  const advice =
    didYouMean(key, fields) ||
    (home ? ` It belongs in ${name(home)}: check its indentation.` : ` Its fields are ${fields.join(', ')}.`);
  return `${name(parent)} has no field ${shown(key, undefined)}.${advice}`;
}

function shown(value: unknown, typed: string | undefined): string {
  if (value === null) return 'empty';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  const text = typeof value === 'string' ? JSON.stringify(value) : (typed ?? JSON.stringify(value));
  return text.length > 80 ? `${text.slice(0, 77)}...` : text;
}

/** `typed` is the value's text in the file. */
export function issueMessage(issue: z.core.$ZodIssue, value: unknown, typed: string | undefined): string {
  const field = formatPath(issue.path as Path) || 'the document';
  if (value === undefined && issue.code !== 'custom') return `${field} is required`;
  const actual = shown(value, typed);
  switch (issue.code) {
    case 'invalid_type': {
      const needsQuotes = issue.expected === 'string' && typeof value !== 'object';
      const hasQuotes =
        issue.expected !== 'string' && typeof value === 'string' && /^(-?[\d.]+|true|false)$/.test(value);
      const advice = needsQuotes ? `. Write it in quotes: "${actual}".` : hasQuotes ? '. Write it without quotes.' : '';
      return `${field} must be ${typeNames[issue.expected] ?? issue.expected}, not ${actual}${advice}`;
    }
    case 'invalid_value': {
      const choices = issue.values.map(String);
      const advice = typeof value === 'string' ? didYouMean(value, choices) : '';
      return `${field} must be ${choices.length > 1 ? 'one of ' : ''}${choices.join(', ')}, not ${actual}.${advice}`;
    }
    case 'too_big':
      return `${field} ${bound('at most', issue.maximum, value)}`;
    case 'too_small':
      return `${field} ${bound('at least', issue.minimum, value)}`;
    case 'invalid_format':
      return `${field} ${issue.message}, not ${actual}`;
    default:
      return `${field}: ${issue.message}`;
  }
}

function bound(side: 'at most' | 'at least', limit: number | bigint, value: unknown): string {
  if (typeof value !== 'string' && !Array.isArray(value))
    return `must be ${side} ${limit}, not ${JSON.stringify(value)}`;
  if (!value.length) return 'must not be empty';
  return `must have ${side} ${limit} ${Array.isArray(value) ? 'items' : 'characters'}, and has ${value.length}`;
}
