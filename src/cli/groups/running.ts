import { type Command, InvalidArgumentError } from 'commander';
import { defaultManifest } from '../../api/names.ts';
import type { RunFlags } from '../commands/run.ts';
import {
  clusterFlag,
  type Group,
  jsonFlag,
  manifestPath,
  markdownFlag,
  offlineFlag,
  pathHelp,
  repeated,
  resultsFlag,
  withHubFlags,
  withJudgingFlags,
} from './flags.ts';

function count(text: string): number {
  if (!/^[1-9][0-9]*$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.');
  return Number(text);
}

export const running: Group = (program, context, finish) => {
  program.commandsGroup('Run experiments:');
  const declare = (usage: string, description: string): Command =>
    withHubFlags(program.command(usage).description(description)).addOption(resultsFlag()).addOption(jsonFlag());

  const run = declare('run', 'create, deploy, run, keep the results and remove everything')
    .argument('[path]', pathHelp)
    .alias('conduct')
    .addOption(clusterFlag())
    .addOption(offlineFlag())
    .option('--trials <count>', 'for a Comparison, counted trials of each variant, instead of spec.trials', count)
    .option('--fail-if <rule>', "for a Comparison, fail on a shown regression: 'p95 > +5%'", repeated)
    .addOption(markdownFlag())
    .option('--against <revision>', "compare an Experiment's working tree with this Git revision")
    .optionsGroup('With --against:');
  withJudgingFlags(run, { margin: '1%', method: 'the finest that fits' })
    .option('--time-limit <duration>', 'stop here with what is known (default: 10m)')
    .action(async (path: string | undefined, options: RunFlags) =>
      finish(await (await import('../commands/run.ts')).run(context, manifestPath(path), options)),
    );

  declare('deploy', 'create and deploy, or update the deployment, and stay up')
    .argument('[path]', pathHelp)
    .addOption(clusterFlag())
    .addOption(offlineFlag())
    .action(async (path: string | undefined, options: RunFlags) =>
      finish(await (await import('../commands/run.ts')).run(context, manifestPath(path), options, 'deploy')),
    );

  declare('test <name>', 'run the workflow of a deployed experiment, and stay up').action(
    async (name: string, options: RunFlags) =>
      finish(await (await import('../commands/run.ts')).test(context, name, options)),
  );

  withHubFlags(program.command('dev'))
    .description('deploy, then update and test on each save; Ctrl-C removes it all')
    .argument('[path]', `a file or folder (default: ${defaultManifest})`)
    .addOption(resultsFlag())
    .addOption(clusterFlag())
    .addOption(offlineFlag())
    .action(async (path: string | undefined, options: RunFlags) =>
      finish(await (await import('../commands/dev.ts')).dev(context, manifestPath(path), options)),
    );

  declare('teardown <name>', 'end a run and remove what it made').action(async (name: string, options: RunFlags) =>
    finish(await (await import('../commands/run.ts')).teardown(context, name, options)),
  );
};
