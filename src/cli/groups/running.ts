import { type Command, InvalidArgumentError } from 'commander';
import type { RunFlags } from '../commands/run.ts';
import { clusterFlag, type Group, jsonFlag, offlineFlag, resultsFlag, withHubFlags } from './flags.ts';

function count(text: string): number {
  if (!/^[1-9][0-9]*$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.');
  return Number(text);
}

export const running: Group = (program, context, finish) => {
  program.commandsGroup('Run experiments:');
  const declare = (usage: string, description: string): Command =>
    withHubFlags(program.command(usage).description(description)).addOption(resultsFlag()).addOption(jsonFlag());

  declare('run <path>', 'create, deploy, run, keep the results and remove everything')
    .alias('conduct')
    .addOption(clusterFlag())
    .addOption(offlineFlag())
    .option('--trials <count>', 'for a Comparison, counted trials of each variant, instead of spec.trials', count)
    .option(
      '--fail-if <rule>',
      "for a Comparison, fail on a shown regression: 'p95 > +5%'",
      (rule, rules: string[] | undefined) => [...(rules ?? []), rule],
    )
    .action(async (path: string, options: RunFlags) =>
      finish(await (await import('../commands/run.ts')).run(context, path, options)),
    );

  declare('deploy <path>', 'create and deploy, and stay up')
    .addOption(clusterFlag())
    .addOption(offlineFlag())
    .action(async (path: string, options: RunFlags) =>
      finish(await (await import('../commands/run.ts')).run(context, path, options, 'deploy')),
    );

  declare('test <name>', 'run the workflow of a deployed experiment, and stay up').action(
    async (name: string, options: RunFlags) =>
      finish(await (await import('../commands/run.ts')).test(context, name, options)),
  );

  declare('teardown <name>', 'end a run and remove what it made').action(async (name: string, options: RunFlags) =>
    finish(await (await import('../commands/run.ts')).teardown(context, name, options)),
  );
};
