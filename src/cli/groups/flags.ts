import { existsSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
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
  const types = 'local, kind, vcluster, gke, talos or template:NAME';
  return new Option('--cluster <type>', `override the type of every cluster to be created: ${types}`).argParser(
    (text) => {
      if (/^(local|kind|vcluster|gke|talos|template:[a-z0-9]([-a-z0-9]*[a-z0-9])?)$/.test(text)) return text;
      throw new InvalidArgumentError(`Allowed choices are ${types}.`);
    },
  );
}

export function offlineFlag(): Option {
  return new Option('--offline', 'give the local lab no route out (or set PETRI_OFFLINE=1)');
}

export function resultsFlag(): Option {
  return new Option('--results <dir>', 'the result folder (default: results/NAME-TIME-HASH)');
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function formatFlag(description: string): Option {
  return new Option('--format <format>', description).choices(['html', 'markdown', 'junit', 'csv']);
}

/** What `compare` and `run --against` judge, and how. */
export function withJudgingFlags(command: Command, defaults: { margin: string; method: string }): Command {
  const judging = command
    .option('--metric <name>', 'judge only this metric (repeatable)', repeated)
    .option('--margin <percent>', `a change within this does not matter (default: ${defaults.margin})`)
    .addOption(
      new Option('--method <name>', `how to judge (default: ${defaults.method})`).choices([
        'independent',
        'paired',
        'interleaved',
      ]),
    );
  return withDirectionFlags(judging);
}

export function withDirectionFlags(command: Command): Command {
  return command
    .option('--higher-is-better <metric>', 'a rise in this metric is an improvement (repeatable)', repeated)
    .option('--lower-is-better <metric>', 'a fall in this metric is an improvement (repeatable)', repeated);
}

export function markdownFlag(): Option {
  return new Option('--markdown <file>', 'also write the result as a comment for a pull request');
}

export const pathHelp = `a file or folder; "-" is standard input (default: ${defaultManifest})`;

export function manifestPath(given: string | undefined): string {
  if (given !== undefined || existsSync(defaultManifest)) return given ?? defaultManifest;
  throw new InputError(`There is no ${defaultManifest} here. Name a manifest, or write one with "petri init".`);
}

export function wholeNumber(least: 0 | 1): (text: string) => number {
  return (text) => {
    if (/^\d{1,5}$/.test(text) && Number(text) >= least && Number(text) <= 65_535) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to 65535.`);
  };
}
