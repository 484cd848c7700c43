import type { ReportOptions } from '../../client/results/export-report.ts';
import type { CompareOptions } from '../commands/compare.ts';
import { formatFlag, type Group, jsonFlag, markdownFlag, repeated, withJudgingFlags } from './flags.ts';

const compareExamples = `
Each folder is one run's result, a folder of those, or a comparison's (DIR:VARIANT picks one variant).

Examples:
  petri compare results/main results/branch --fail-if 'p95 > +5%'
  petri compare --csv trials.csv --higher-is-better throughput --margin 2%
  petri compare --csv rounds.csv --method paired --margin 1%

With --fail-if it exits 1 for a shown regression, and 3 where the data cannot tell.`;

export const savedResults: Group = (program, context, finish) => {
  program.commandsGroup('Work on saved results:');

  program
    .command('report')
    .description('write a saved result as a page, Markdown, JUnit XML or CSV')
    .argument('<dir>', 'the result folder of a run or a comparison')
    .addOption(formatFlag("what to write (default: what --out's extension says, else html)"))
    .option('-o, --out <file>', 'where to write, or - for standard output (default: DIR/report.html for html, else -)')
    .action(async (dir: string, options: ReportOptions) => {
      const { report } = await import('../commands/report.ts');
      finish(await report(dir, options, context));
    });

  const comparing = program
    .command('compare')
    .description('judge the difference between saved results, or the variants in a CSV file')
    .argument('[dirs...]', 'the baseline, then what to judge against it')
    .option(
      '--csv <file>',
      'read the columns variant,metric,value, and round for --method paired; the first variant is the baseline',
    )
    .option('--fail-if <rule>', "fail on a change such as 'p95 > +5%' (repeatable)", repeated);
  withJudgingFlags(comparing, { margin: '5%', method: "the comparison's own, else independent" })
    .addOption(formatFlag("write a report in place of the table (default: what --out's extension says)"))
    .option('-o, --out <file>', 'where to write the report (default: standard output)')
    .addOption(markdownFlag())
    .addOption(jsonFlag())
    .addHelpText('after', compareExamples)
    .action(async (dirs: string[], options: CompareOptions) => {
      const { compare } = await import('../commands/compare.ts');
      finish(await compare(dirs, options, context));
    });
};
