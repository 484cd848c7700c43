import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { LeftoverError } from '../system/errors.ts';
import { packagePath } from '../system/package.ts';
import { printable } from '../system/text.ts';
import { type Context, exitCodes } from './context.ts';
import { authoring } from './groups/authoring.ts';
import { hubs } from './groups/hubs.ts';
import { running } from './groups/running.ts';
import { savedResults } from './groups/saved-results.ts';
import { steering } from './groups/steering.ts';

const outliveTerminal = ['run', 'deploy', 'test', 'teardown', 'results', 'up', 'down', 'sweep'];

export function buildProgram(context: Context, finish: (exitCode: number) => void): Command {
  const { version } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as { version: string };
  const program = new Command('petri')
    .description('Run experiments on throwaway Kubernetes clusters.')
    .version(version)
    .helpCommand(false)
    .exitOverride()
    .showHelpAfterError('Add --help to see the usage.')
    .configureOutput({
      writeOut: (text) => context.stdout.write(text),
      writeErr: (text) => context.stderr.write(text),
    });
  program.hook('preAction', (_, command) => {
    if (outliveTerminal.includes(command.name())) context.ignoreHangUp?.();
  });
  for (const group of [running, steering, authoring, savedResults, hubs]) group(program, context, finish);
  return program;
}

/** Resolves with the exit code. */
export async function runProgram(args: string[], context: Context): Promise<number> {
  let hasLeftovers = false;
  context.reportLeftovers = (leftovers) => {
    hasLeftovers = true;
    const lines = leftovers.map((line) => `  ${printable(line)}\n`);
    context.stderr.write(`LEFT BEHIND by a local hub that has gone\n${lines.join('')}`);
  };
  const exitCode = await runCommand(args, context);
  return hasLeftovers ? exitCodes.leftovers : exitCode;
}

async function runCommand(args: string[], context: Context): Promise<number> {
  let exitCode = 0;
  try {
    await buildProgram(context, (code) => (exitCode = code)).parseAsync(args, { from: 'user' });
    return exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode && exitCodes.badInput;
    if (error instanceof DOMException && error.name === 'AbortError') return exitCodes.interrupted;
    const message = printable(error instanceof Error ? error.message : String(error));
    const code = isBadInput(error)
      ? exitCodes.badInput
      : exitCodes[error instanceof LeftoverError ? 'leftovers' : 'error'];
    context.stderr.write(`${message}\n`);
    if (context.env.PETRI_DEBUG && error instanceof Error) context.stderr.write(`${error.stack}\n`);
    if (args.includes('--json'))
      context.stdout.write(`${JSON.stringify({ error: message, exitCode: code }, null, 2)}\n`);
    return code;
  }
}

/** By name, so that the folders that throw these need not be loaded for every command. */
function isBadInput(error: unknown): boolean {
  return error instanceof Error && ['InputError', 'ResultError', 'BadImageName'].includes(error.name);
}
