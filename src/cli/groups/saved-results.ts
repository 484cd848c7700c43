import type { ReportOptions } from '../../client/results/export-report.ts';
import type { CompareOptions } from '../commands/compare.ts';
import type { HistoryFlags } from '../commands/history.ts';
import type { UiFlags } from '../commands/ui.ts';
import {
  formatFlag,
  type Group,
  jsonFlag,
  markdownFlag,
  repeated,
  wholeNumber,
  withDirectionFlags,
  withHubFlags,
  withJudgingFlags,
} from './flags.ts';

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
    .argument('<dir>', "the result folder of a run or a comparison, or a folder of one experiment's runs")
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

  declareHistory(program, context, finish);
};

const declareHistory: Group = (program, context, finish) => {
  const history = program
    .command('history')
    .description('show each metric over time, and find the runs at which it changed')
    .argument('[dir]', 'a folder of results, or the name of a Schedule or an experiment (default: results)')
    .option('--csv <file>', 'read the columns time,metric,value')
    .option('--name <name>', "only this experiment's or Schedule's runs in the folder")
    .option('--metric <name>', 'show only this metric (repeatable)', repeated)
    .option('--fail-if <rule>', "fail on a recent change such as 'p95 > +5%' (repeatable)", repeated)
    .option('--recent <runs>', 'how many of the latest runs --fail-if looks at (default: 14)', wholeNumber(1));
  withHubFlags(withDirectionFlags(history))
    .addOption(jsonFlag())
    .action(async (dir: string | undefined, options: HistoryFlags) =>
      finish(await (await import('../commands/history.ts')).history(context, dir, options)),
    );

  withHubFlags(program.command('ui'))
    .description('serve a page with all runs, their history, and what is live on the hub')
    .argument('[dir]', 'a folder of results (default: results, and what the local hub has saved)')
    .option(
      '--port <number>',
      'the port on loopback; 0 picks a free one (default: 7384, or a free one)',
      wholeNumber(0),
    )
    .action(async (dir: string | undefined, options: UiFlags) =>
      finish(await (await import('../commands/ui.ts')).ui(context, dir, options)),
    );
};
