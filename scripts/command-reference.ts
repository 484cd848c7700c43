import { PassThrough } from 'node:stream';
import type { Command, Option } from 'commander';
import { buildProgram } from '../src/cli/program.ts';

const introduction = `# Commands

<!-- Generated from the command line by \`npm run generate\`. -->

\`path\` is a file, a folder whose top-level YAML and JSON files are read, or \`-\` for standard input. \`run\` also takes a
result folder, which it repeats. \`name\` may be \`comparison/NAME\` where two kinds share a name.

Without \`--context\` or \`--kubeconfig\`, Petri uses its own local hub and never your current context. Progress goes to
standard error, as plain lines when that is no terminal. With \`--json\`, standard output has one document, also on an error.

## Exit codes

| Code | Meaning |
| --- | --- |
| 0 | Passed, or done |
| 1 | Failed: the workflow, a criterion or an app |
| 2 | Bad input, or refused by the hub. Nothing was created |
| 3 | Inconclusive: the data to judge by is missing or too noisy |
| 4 | Error: provisioning, the hub or the result store failed |
| 5 | Cleanup left something. This wins over every other code; clusters held on purpose never cause it |
| 130 | Interrupted, and cleaned up |

\`teardown\` reports on the cleanup alone, whatever the verdict was.
`;

const hubFlags = ['--context', '--kubeconfig', '--namespace'];

export function commandReference(): string {
  const stream = new PassThrough();
  const context = {
    stdin: stream,
    stdout: stream,
    stderr: stream,
    env: {},
    interruption: (): AbortSignal => AbortSignal.abort(),
  };
  const { commands } = buildProgram(context, () => undefined);
  const shared = commands[0]?.options.filter(({ long = '' }) => hubFlags.includes(long)) ?? [];
  const groups = [...new Set(commands.map((command) => command.helpGroup()))].map((group) => {
    const sections = commands.filter((command) => command.helpGroup() === group).map(section);
    return `## ${group.replace(/:$/, '')}\n\n${sections.join('\n')}`;
  });
  return [introduction, `## Hub flags\n\n${shared.map(flag).join('')}`, ...groups].join('\n');
}

function section(command: Command): string {
  const takesHub = hubFlags.every((long) => command.options.some((option) => option.long === long));
  const own = command.options.filter(({ long = '' }) => !takesHub || !hubFlags.includes(long));
  const usage = command.usage().replace('[options]', '').trim();
  const summary = command.description().replace(/^./, (first) => first.toUpperCase());
  const notes = [command.alias() && ` Also called \`${command.alias()}\`.`, takesHub && ' Takes the hub flags.']
    .filter(Boolean)
    .join('');
  const flags = own.length > 0 ? `\n${own.map(flag).join('')}` : '';
  return `### \`${`petri ${command.name()} ${usage}`.trim()}\`\n\n${summary}.${notes}\n${flags}`;
}

function flag({ flags, description, argChoices, defaultValue }: Option): string {
  const usage = argChoices ? flags.replace(/<.*>/, `<${argChoices.join('|')}>`) : flags;
  const fallback = ['string', 'number'].includes(typeof defaultValue) ? ` (default: ${String(defaultValue)})` : '';
  return `- \`${usage}\`: ${description}${fallback}\n`;
}
