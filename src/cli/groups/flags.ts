import { existsSync } from 'node:fs';
import { type Command, Option } from 'commander';
import { defaultManifest } from '../../api/names.ts';
import { InputError } from '../../system/errors.ts';
import type { Context } from '../context.ts';

/** Declares some commands. Each action imports its code when it runs, and hands its exit code to `finish`. */
export type Group = (program: Command, context: Context, finish: (exitCode: number) => void) => void;

export function withHubFlags(command: Command): Command {
  return command
    .option('--context <name>', "use this context's hub instead of the local one")
    .option('--kubeconfig <file>', "use this kubeconfig's hub instead of the local one")
    .option('-n, --namespace <name>', 'the namespace, unless the manifest names one (default: "default")');
}

export function jsonFlag(): Option {
  return new Option('--json', 'print one JSON document on standard output');
}

export function clusterFlag(): Option {
  return new Option('--cluster <type>', 'override the type of every cluster to be created').choices([
    'local',
    'kind',
    'vcluster',
    'gke',
    'talos',
  ]);
}

export function offlineFlag(): Option {
  return new Option('--offline', 'give the local lab no route out (or set PETRI_OFFLINE=1)');
}

export function resultsFlag(): Option {
  return new Option('--results <dir>', 'the result folder (default: results/NAME-TIME-HASH)');
}

export const pathHelp = `a file or folder; "-" is standard input (default: ${defaultManifest})`;

export function manifestPath(given: string | undefined): string {
  if (given !== undefined || existsSync(defaultManifest)) return given ?? defaultManifest;
  throw new InputError(`There is no ${defaultManifest} here. Name a manifest, or write one with "petri init".`);
}
