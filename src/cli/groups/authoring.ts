import type { ValidateOptions } from '../commands/validate.ts';
import { clusterFlag, type Group, jsonFlag, withHubFlags } from './flags.ts';

export const authoring: Group = (program, context, finish) => {
  program.commandsGroup('Write manifests:');

  withHubFlags(program.command('validate'))
    .description('Report every problem in manifests, with its file and line')
    .argument('<paths...>', 'files or folders; "-" is standard input')
    .option('--schema-only', 'check each file by itself, following no reference')
    .addOption(clusterFlag())
    .addOption(jsonFlag())
    .action(async (paths: string[], options: ValidateOptions) => {
      const { validate } = await import('../commands/validate.ts');
      finish(await validate(context, paths, options));
    });
};
