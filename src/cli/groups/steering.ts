import { type Command, Option } from 'commander';
import type { HubOptions } from '../../client/session.ts';
import type { SweepFlags } from '../commands/sweep.ts';
import { type Group, jsonFlag, resultsFlag, withHubFlags } from './flags.ts';

export const steering: Group = (program, context, finish) => {
  program.commandsGroup('Look and steer:');
  const declare = (usage: string, description: string): Command =>
    withHubFlags(program.command(usage).description(description));

  declare('ls', 'list experiments, comparisons and schedules')
    .option('-A, --all-namespaces', 'in every namespace')
    .addOption(jsonFlag())
    .action(async (options: HubOptions) => finish(await (await import('../commands/ls.ts')).ls(context, options)));

  declare('status <name>', 'show what a run waits for, and why')
    .addOption(jsonFlag())
    .action(async (name: string, options: HubOptions) =>
      finish(await (await import('../commands/status.ts')).status(context, name, options)),
    );

  declare('logs <name>', "print the logs of a workflow's steps, or of the app")
    .addOption(new Option('--app', 'the deployed pods, instead of the steps').conflicts('failed'))
    .option('-f, --follow', 'go on until the workflow ends or, with --app, the run')
    .option('--failed', 'only the steps that failed')
    .action(async (name: string, options: HubOptions) =>
      finish(await (await import('../commands/logs.ts')).logs(context, name, options)),
    );

  declare('kubeconfig [name] [target]', "print a target's kubeconfig, or the local hub's").action(
    async (name: string | undefined, target: string | undefined, options: HubOptions) =>
      finish(await (await import('../commands/kubeconfig.ts')).kubeconfig(context, name, target, options)),
  );

  declare('extend <name> <duration>', 'add to the TTL')
    .addOption(jsonFlag())
    .action(async (name: string, by: string, options: HubOptions) =>
      finish(await (await import('../commands/extend.ts')).extend(context, name, by, options)),
    );

  declare('results <name>', "get a run's result folder, by its name or, once its record has gone, its resultsURL")
    .addOption(resultsFlag())
    .addOption(jsonFlag())
    .action(async (name: string, options: HubOptions) =>
      finish(await (await import('../commands/results.ts')).results(context, name, options)),
    );

  declare('sweep', "list what carries Petri's labels but has no Experiment")
    .option('--delete', 'remove it')
    .option('--timeout <duration>', 'how long to wait for it to go', '20m')
    .addOption(jsonFlag())
    .action(async (options: SweepFlags) =>
      finish(await (await import('../commands/sweep.ts')).sweep(context, options)),
    );
};
