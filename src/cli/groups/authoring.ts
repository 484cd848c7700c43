import { defaultManifest } from '../../api/names.ts';
import type { InitOptions } from '../commands/init.ts';
import type { MigrateOptions } from '../commands/migrate.ts';
import type { PlanOptions } from '../commands/plan.ts';
import type { ValidateOptions } from '../commands/validate.ts';
import { clusterFlag, type Group, jsonFlag, manifestPath, pathHelp, withHubFlags } from './flags.ts';

export const authoring: Group = (program, context, finish) => {
  program.commandsGroup('Write manifests:');

  program
    .command('init')
    .description(`write a ${defaultManifest} for a repository, or else an example that runs as it is`)
    .argument('[dir]', 'the repository, or a new folder; no file is overwritten', '.')
    .option('--from <name>', 'copy this example, with the Components that it uses')
    .addOption(jsonFlag())
    .action(async (folder: string, options: InitOptions) => {
      const { init } = await import('../commands/init.ts');
      finish(await init(context, folder, options));
    });

  withHubFlags(program.command('validate'))
    .description('report every problem in manifests, with its file and line')
    .argument('[paths...]', `files or folders; "-" is standard input (default: ${defaultManifest})`)
    .option('--schema-only', 'check each file by itself, following no reference')
    .addOption(clusterFlag())
    .addOption(jsonFlag())
    .action(async (paths: string[], options: ValidateOptions) => {
      const { validate } = await import('../commands/validate.ts');
      finish(await validate(context, [manifestPath(paths[0]), ...paths.slice(1)], options));
    });

  withHubFlags(program.command('plan'))
    .description('print the objects that a run would create, and its cost')
    .argument('[path]', pathHelp)
    .addOption(clusterFlag())
    .addOption(jsonFlag())
    .action(async (path: string | undefined, options: PlanOptions) => {
      const { plan } = await import('../commands/plan.ts');
      finish(await plan(context, manifestPath(path), options));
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
