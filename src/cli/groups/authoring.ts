import type { InitOptions } from '../commands/init.ts';
import type { MigrateOptions } from '../commands/migrate.ts';
import type { PlanOptions } from '../commands/plan.ts';
import type { ValidateOptions } from '../commands/validate.ts';
import { clusterFlag, type Group, jsonFlag, withHubFlags } from './flags.ts';

export const authoring: Group = (program, context, finish) => {
  program.commandsGroup('Write manifests:');

  program
    .command('init')
    .description('write a folder that runs as it is')
    .argument('[dir]', 'where to write it; no file is overwritten', '.')
    .option('--from <name>', 'the example to copy, with the Components that it uses', 'hello-app')
    .addOption(jsonFlag())
    .action(async (folder: string, options: InitOptions) => {
      const { init } = await import('../commands/init.ts');
      finish(await init(context, folder, options));
    });

  withHubFlags(program.command('validate'))
    .description('report every problem in manifests, with its file and line')
    .argument('<paths...>', 'files or folders; "-" is standard input')
    .option('--schema-only', 'check each file by itself, following no reference')
    .addOption(clusterFlag())
    .addOption(jsonFlag())
    .action(async (paths: string[], options: ValidateOptions) => {
      const { validate } = await import('../commands/validate.ts');
      finish(await validate(context, paths, options));
    });

  withHubFlags(program.command('plan'))
    .description('print the objects that a run would create, and its cost')
    .argument('<path>', 'a file or folder; "-" is standard input')
    .addOption(clusterFlag())
    .addOption(jsonFlag())
    .action(async (path: string, options: PlanOptions) => {
      const { plan } = await import('../commands/plan.ts');
      finish(await plan(context, path, options));
    });

  program
    .command('migrate')
    .description('convert a folder of Argo CD Applications and a Workflow')
    .argument('<path>', 'a folder with target/argocd/app.yaml or the like')
    .requiredOption('--out <dir>', 'where to write the result; no file is overwritten')
    .addOption(jsonFlag())
    .action(async (path: string, options: MigrateOptions) => {
      const { migrate } = await import('../commands/migrate.ts');
      finish(await migrate(context, path, options));
    });

  program
    .command('schema')
    .description('print the JSON Schema of the manifests, for editors')
    .action(async () => {
      const { schema } = await import('../commands/schema.ts');
      finish(schema(context));
    });
};
