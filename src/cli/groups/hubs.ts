import { Option } from 'commander';
import type { AddClusterOptions } from '../commands/add-cluster.ts';
import type { OperatorOptions } from '../commands/operator.ts';
import { type Group, jsonFlag, offlineFlag, wholeNumber, withHubFlags } from './flags.ts';

export const hubs: Group = (program, context, finish) => {
  program.commandsGroup('Hubs:');

  program
    .command('up')
    .description('start a local hub, and keep it between runs')
    .addOption(
      new Option('--hub <type>', 'what it is made of (default: local, or kind where that cannot run)').choices([
        'local',
        'kind',
      ]),
    )
    .addOption(offlineFlag())
    .addOption(jsonFlag())
    .action(async (options: { json?: boolean }) =>
      finish(await (await import('../commands/up.ts')).up(context, options)),
    );

  program
    .command('down')
    .description('remove the local hub and all that it made')
    .addOption(jsonFlag())
    .action(async (options: { json?: boolean }) =>
      finish(await (await import('../commands/down.ts')).down(context, options)),
    );

  program
    .command('cache')
    .description("show the size of this machine's cache of programs and images")
    .option('--prune', 'remove what no current pin uses')
    .option('--clear', 'remove all of it')
    .addOption(jsonFlag())
    .action(async (options: { json?: boolean }) =>
      finish(await (await import('../commands/cache.ts')).cache(context, options)),
    );

  withHubFlags(program.command('doctor'))
    .description('check this machine, or the hub that --context names')
    .addOption(jsonFlag())
    .action(async (options: { json?: boolean }) =>
      finish(await (await import('../commands/doctor.ts')).doctor(context, options)),
    );

  withHubFlags(program.command('add-cluster <name>'))
    .description('let experiments use a cluster of yours, as an `existing` target')
    .requiredOption('--from <context>', "that cluster's context in your own kubeconfig")
    .option('--remove', 'remove the ServiceAccount and the Secret that this command made')
    .action(async (name: string, options: AddClusterOptions) =>
      finish(await (await import('../commands/add-cluster.ts')).addCluster(context, name, options)),
    );

  program
    .command('operator')
    .description('run the controller of a shared hub')
    .option('--config <file>', "the admin's configuration")
    .option('--context <name>', 'the hub, when outside a pod')
    .option('--kubeconfig <file>', 'the hub, when outside a pod')
    .option('--port <number>', 'serve /healthz, /readyz and /metrics', wholeNumber(1))
    .option('--host <address>', 'the address to serve them on (default: all)')
    .option('--lease-seconds <number>', 'how long a silent leader keeps its lease', wholeNumber(1), 15)
    .addOption(
      new Option('--log-level <level>', 'the least severe level to log')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info'),
    )
    .action(async (options: OperatorOptions) =>
      finish(await (await import('../commands/operator.ts')).operator(context, options)),
    );
};
