import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ManifestError } from '../../system/diagnostics.ts';
import { decode } from '../files.ts';
import { yamlOf } from './write.ts';
import { limits, readYaml } from './yaml.ts';

const seeded = { seed: 20_260_205, numRuns: 300 };
const values = (text: string) => readYaml('f', text).documents.map(({ value }) => value);

const word = fc.oneof(
  fc.string({ unit: 'grapheme', maxLength: 8 }),
  fc.constantFrom(
    'no',
    'Y',
    '1.10',
    '0644',
    '0o17',
    '1_000',
    '1e3',
    '~',
    '12:30',
    '2026-01-02',
    '<<',
    'a: b',
    'a\nb\n',
  ),
);
const key = word.filter((text) => text !== '__proto__' && text !== '<<');
const { map: data } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    word,
    fc.integer(),
    fc.boolean(),
    fc.constant(null),
    fc.array(tie('value')),
    tie('map'),
  ),
  map: fc.dictionary(key, tie('value'), { noNullPrototype: true, maxKeys: 5 }),
}));

describe('any data', () => {
  test('reads back from the YAML that Petri writes', () => {
    fc.assert(
      fc.property(fc.array(data, { maxLength: 3 }), (documents) => {
        expect(values(yamlOf(documents))).toEqual(documents);
      }),
      seeded,
    );
  });

  test('reads back from JSON, however that is indented', () => {
    fc.assert(
      fc.property(data, fc.constantFrom('', ' ', '\t'), (value, indent) => {
        expect(values(JSON.stringify(value, null, indent))).toEqual([value]);
      }),
      seeded,
    );
  });

  test('is the same in every encoding and with every line ending', () => {
    const encodings = [
      (text: string) => Buffer.from(text),
      (text: string) => Buffer.from(text, 'utf16le'),
      (text: string) => Buffer.from(text, 'utf16le').swap16(),
    ];
    const forms = fc
      .tuple(fc.constantFrom(...encodings), fc.constantFrom('', '\ufeff'), fc.constantFrom('\n', '\r\n', '\r'))
      .filter(([encode, mark]) => encode === encodings[0] || mark !== '');
    fc.assert(
      fc.property(data, forms, (value, [encode, mark, ending]) => {
        fc.pre(!JSON.stringify(value).includes('\ufffd'));
        const bytes = encode(mark + `# A comment\n${yamlOf([value])}`.replaceAll('\n', ending));
        expect(values(decode('f', bytes))).toEqual([value]);
      }),
      seeded,
    );
  });
});

test('any text is read, or refused with a place in it', () => {
  const piece = fc.constantFrom(
    ...'[]{},:-?|>#&*!%"\'\n\t '.split(''),
    '&a ',
    '*a',
    '<<: ',
    'a: ',
    '\n  ',
    '---\n',
    '- ',
    '!!int ',
    'b',
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 25 }), (pieces) => {
      const text = pieces.join('');
      try {
        JSON.stringify(values(text));
      } catch (error) {
        expect(error).toBeInstanceOf(ManifestError);
        expect((error as ManifestError).diagnostic.line).toBeLessThanOrEqual(text.split('\n').length);
      }
    }),
    { ...seeded, numRuns: 3000 },
  );
});

test('any bytes are decoded, or refused', () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 12 }), (bytes) => {
      try {
        expect(decode('f', Buffer.from(bytes))).not.toMatch(/\r/);
      } catch (error) {
        expect(error).toBeInstanceOf(ManifestError);
      }
    }),
    seeded,
  );
});

test('a merge replaces the keys before it, gives way to later keys and to earlier maps, and shares nothing', () => {
  const text = 'a: &a {x: [1], v: 1}\nb: &b {v: 2, z: 2, w: 2}\nc: {w: 3, <<: [*a, *b], z: 3}';
  const [value] = values(text) as Record<string, { x: 1 }>[];
  expect(value!.c).toEqual({ x: [1], v: 1, z: 3, w: 2 });
  expect(value!.c!.x).not.toBe(value!.a!.x);
});

test('an alias means the anchor before it, even when the name is used again', () => {
  expect(values('- &a 1\n- &b [*a]\n- &a 2\n- *b\n- *a')).toEqual([[1, [1], 2, [1], 2]]);
});

test('a value is located through aliases and merges, and a missing one at its parent', () => {
  const [document] = readYaml('f', 'base: &base\n  tag: 1.10\nuse:\n  <<: *base\n  list: [a, b]').documents;
  expect(document!.locate(['use', 'tag'])).toEqual({ file: 'f', line: 2, column: 8 });
  expect(document!.textAt(['use', 'tag'])).toBe('1.10');
  expect(document!.locate(['use', 'list', 1])).toMatchObject({ line: 5, column: 13 });
  expect(document!.locate(['use', 'absent'])).toMatchObject({ line: 3, column: 1 });
});

test('each duplicate key is reported with both of its lines', () => {
  expect(readYaml('f', 'a: 1\nb:\n  c: 1\n  "c": 2\na: 3').duplicates).toEqual([
    { file: 'f', line: 4, column: 3, message: '"c" is already set on line 3' },
    { file: 'f', line: 5, column: 1, message: '"a" is already set on line 1' },
  ]);
});

const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join()}]`);

test.each([
  ['a tab', 'a:\n  b: 1\n\tc: 2', /^f:3:1: this line is indented with a tab/],
  ['a non-breaking space', 'a:\n\u00a0\u00a0b: 1', /^f:2:1: this line is indented with a non-breaking space/],
  ['a non-breaking space after a key', 'a:\u00a01\nb: 2', /^f:1:3: a non-breaking space follows/],
  ['a Markdown fence', '```yaml\na: 1\n```', /^f:1:1: this is a Markdown fence/],
  ['a comment in JSON', '// note\n{\n"a": 1\n}', /^f:1:1: neither JSON nor YAML has/],
  ['an unquoted template', 'a: {{ b }}', /^f:1:5: a key must be text. Quote/],
  ['an unknown alias', 'a: *.txt', /^f:1:4: no anchor/],
  ['an alias inside its anchor', 'a: &a [*a]', /^f:1:8: the alias \*a is inside its own anchor/],
  ['a key that would reach the prototype', '__proto__: {a: 1}', /^f:1:1: "__proto__"/],
  ['a run of commas', `a: [${','.repeat(1_000_000)}]`, /^f:1:6: .* no value between these commas/],
  ['a quote that is never closed', 'a: "one\nb: 2', /Missing closing "quote/],
  ['a bracket that is never closed', 'a: [1\n---\nb: 2', /^f:2:1: .* end with a \]/],
  ['deep brackets', '['.repeat(500_000), /nested more than 100 deep/],
  ['deep lists', '- '.repeat(500_000), /nested more than 100 deep/],
  [
    'depth built from aliases',
    `a: &a ${'['.repeat(60)}${']'.repeat(60)}\nb: ${'['.repeat(60)}*a${']'.repeat(60)}`,
    /^f:2:64: values are nested/,
  ],
  [
    'many aliased values',
    ['a0: &a0 x', ...laughs].join('\n'),
    /aliases expand to more than the limit of 100000 values/,
  ],
  ['a long list', `a: [${'1,'.repeat(300_000)}]`, /^f:1:4: a list or map may have at most 10000 entries/],
  ['many aliases', `a: &a 1\nb: [${'[*a,*a],'.repeat(9000)}]`, /at most 10000 aliases/],
  ['much aliased text', `a: &a ${'x'.repeat(100_000)}\nb: [${Array(50).fill('*a').join()}]`, /or 4 MiB/],
])('%s is refused', (_, text, message) => {
  expect(() => values(text)).toThrow(message);
});

test('nesting up to the limit is read', () => {
  expect(values(`${'['.repeat(limits.depth)}${']'.repeat(limits.depth)}`)).toHaveLength(1);
});

test('text in a Windows code page is refused at its character', () => {
  expect(() => decode('f', Buffer.from('a: 1\nb: café', 'latin1'))).toThrow(
    /^f:2:7: this character is not valid UTF-8/,
  );
});

test('UTF-16 with no byte order mark is refused at its first zero byte', () => {
  expect(() => decode('f', Buffer.from('a: 1', 'utf16le'))).toThrow(/^f:1:2: there is a zero byte here/);
});

test("a parameter's name is the text that was typed, and a whole number keeps every digit", () => {
  expect(values('params: {n: 1, on: 2}\nid: 9007199254740993')).toEqual([
    { params: { n: 1, on: 2 }, id: '9007199254740993' },
  ]);
});
