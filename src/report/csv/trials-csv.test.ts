import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sampleComparison, sampleTrials } from '../../../test/support/report-samples.ts';
import { CsvError, formatCsv, parseCsv, unguarded } from './csv.ts';
import { readTrialsCsv, trialsCsv } from './trials-csv.ts';

const plain = 'variant,metric,value\nvieux,p95,12.5\nrévisé,p95,1300\n';
const read = (input: string | Uint8Array) => readTrialsCsv(Buffer.from(input));

describe('reading', () => {
  test.each<[string, string | Uint8Array]>([
    ['nothing unusual', plain],
    ['a byte-order mark and CRLF', `\ufeff${plain.replaceAll('\n', '\r\n')}`],
    ['CR alone, and none at the end', plain.trim().replaceAll('\n', '\r')],
    ['UTF-16', Buffer.from(`\ufeff${plain}`, 'utf16le')],
    ['big-endian UTF-16', Buffer.from(`\ufeff${plain}`, 'utf16le').swap16()],
    ["DOS's end mark", `${plain}\u001a`],
    ['bars', plain.replaceAll(',', '|')],
    ["Windows' code page", Buffer.from(plain, 'latin1')],
    ['decomposed accents', plain.normalize('NFD')],
    ['quotes and spaces', '"variant", "metric", "value"\n "vieux" ,p95, 12.5\nrévisé,"p95","1,300"'],
    ['blank lines, empty rows and comments', plain.replace('\nr', '\n\n,,\n# second batch\nr')],
    ['other columns, in another order', 'Value,host,Metric,Variant\n12.5,"a,\n""b""",p95,vieux\n1.3e3,,p95,révisé\n'],
    ['tabs', plain.replaceAll(',', '\t')],
    ['semicolons and decimal commas', 'sep=;\nvariant;metric;value\nvieux;p95;12,5\nrévisé;p95;1.300\n'],
    ['a title above the header', `My "results, 2026\n\n${plain}`],
    ['two files joined', plain.replace('\nr', '\n\ufeffvariant,metric,value\nr')],
  ])('a file with %s gives the same trials', async (_, input) => {
    expect((await read(input)).samples).toEqual([
      { variant: 'vieux', metric: 'p95', value: 12.5 },
      { variant: 'révisé', metric: 'p95', value: 1300 },
    ]);
  });

  test.each([
    ['', undefined, 'is empty'],
    ['PK\u0003\u0004\0\0\0', 1, 'is not text'],
    [`${plain}a,p95,\ufffd5`, 4, 'lost in decoding'],
    [`${plain}a,p95,\u00965`, 4, '"\\u00965" is not a number'],
    [`${plain}a,p95,\u001a5`, 4, 'is not a number'],
    [`${plain}a,p95,\u00ad5`, 4, 'is not a number'],
    [`${plain}a,p95,\u001b[5m0`, 4, 'is not a number'],
    [`${plain}a,p95,"1"2`, 4, 'text follows it'],
    ['a,p95,1\n', 1, 'there is no header'],
    ['variant,metric,vaule\n', 1, 'no column "value", only "vaule"'],
    ['variant,metric,value,value\n', 1, 'two columns named "value"'],
    ['\nvariant,metric,value\n', 2, 'no rows below the header'],
    [`${plain}\n"a\nb",p95,1\na,p95,12ms`, 7, '"12ms" is not a number'],
    [`${plain}a,p95,NaN`, 4, '"NaN" is not a number'],
    [`${plain}a,p95,1e999`, 4, '"1e999" is not a number'],
    [`${plain}a,p95,0x10`, 4, '"0x10" is not a number'],
    [`${plain}a,p95,`, 4, 'the value is empty'],
    [`${plain},p95,1`, 4, 'the variant is empty'],
    [`${plain}a,p95,12,5`, 4, 'has 4 cells'],
    [`${plain}"a,p95,1\nb,p95,2`, 4, 'a quote is not closed'],
    [`${plain}a,p95,"12,5"`, 4, 'has a decimal comma, but line 2'],
    ['variant;metric;value\na;p95;987\nb;p95;1.234', 3, 'could be 1.234 or 1234'],
    [`${plain}vieux,p95,1\nVieux,p95,1`, 5, '"Vieux" is spelled "vieux" on other rows'],
    ['variant,metric,value,unit\na,p95,1,ms\nb,p95,1,s', 3, 'is "s" here, and "ms" on line 2'],
    ['variant,metric,value,better\na,p95,1,up', 2, 'Write lower or higher'],
    ['variant,metric,value,margin\na,p95,1,5', 2, 'is not a percentage'],
  ])('%j is refused at line %s: %s', async (input, line, cause) => {
    await expect(read(input)).rejects.toThrow(
      expect.objectContaining({ line, message: expect.stringContaining(cause) }),
    );
  });

  test('no byte of a Windows code page before or within a number is dropped, and its dash is a minus sign', async () => {
    const valueOf = (cell: string) =>
      read(Buffer.from(`${plain}a,p95,${cell}\n`, 'latin1')).then(
        ({ samples }) => samples[2]!.value,
        (error: CsvError) => error.name,
      );
    expect(await valueOf('\x9650.2')).toBe(-50.2);
    const bytes = Array.from({ length: 128 }, (_, index) => String.fromCharCode(128 + index));
    for (const byte of bytes.filter((each) => !'\x96\xa0'.includes(each)))
      expect([await valueOf(`${byte}50`), await valueOf(`5${byte}0`)]).toEqual(['CsvError', 'CsvError']);
  });

  test.each([
    ['p95', '', 'lower'],
    ['p95', 's', 'lower'],
    ['nginx.rps', '', 'higher'],
    ['endpoint.cart.p95', 'ms', 'lower'],
    ['app.web.memory', 'bytes', 'lower'],
    ['dropped_iterations', '', 'lower'],
    ['p95', '1/s', undefined],
    ['score.p95', '', undefined],
    ['max', '', undefined],
    ['throughput', '', undefined],
    ['data_received', 'bytes', undefined],
  ])('the metric %s in "%s" is better %s', async (name, unit, better) => {
    expect((await read(`variant,metric,value,unit\na,${name},1,${unit}`)).metrics[0]!.better).toBe(better);
  });

  test('any text gives trials or a message, never a crash', async () => {
    const pieces = fc.constantFrom('a', 'b', ',', ',', ';', '"', '\n', '\r', ' ', '1', '.', '-', 'e', '#', "'");
    await fc.assert(
      fc.asyncProperty(fc.string({ unit: pieces, maxLength: 40 }), async (rest) => {
        try {
          return (await read(plain + rest)).samples.every(({ value }) => Number.isFinite(value));
        } catch (error) {
          return error instanceof CsvError;
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('writing', () => {
  test('no text is a formula, and a negative number stays a number', () => {
    expect(formatCsv([['=1+1', '+a', '-a', '@a', '\t=a', 'a;=b', -1.5]])).toBe(
      `'=1+1,'+a,'-a,'@a,"'\t=a","a;=b",-1.5\n`,
    );
  });

  test('any cells read back as they were', () => {
    const cell = fc
      .string({ unit: fc.constantFrom(...`a=+-@'",;\n é`.split('')), minLength: 1 })
      .filter((text) => text === text.trim());
    fc.assert(
      fc.property(fc.array(fc.array(cell, { minLength: 1 })), (rows) => {
        expect(parseCsv(formatCsv(rows), ',').map(({ cells }) => cells.map(unguarded))).toEqual(rows);
      }),
      { seed: 1 },
    );
  });

  test('the baseline comes first whichever ran first, and warm-up and failed trials are marked', () => {
    const trials = sampleTrials(['new', 'old']).slice(0, 4);
    trials[3] = { ...trials[3]!, outcome: 'failed' };
    const metrics = [{ name: 'p95', unit: 'ms', better: 'lower', margin: 0.07 } as const];
    const rounded = trials.map((trial) => ({ ...trial, values: { p95: trial.number } }));
    expect(trialsCsv(sampleComparison(rounded, { variants: ['old', 'new'], metrics })).split('\n')).toEqual([
      'variant,metric,value,trial,outcome,unit,better,margin',
      'old,p95,2,2,warmup,ms,lower,7%',
      'old,p95,3,3,passed,ms,lower,7%',
      'new,p95,1,1,warmup,ms,lower,7%',
      'new,p95,4,4,failed,ms,lower,7%',
      '',
    ]);
  });
});
