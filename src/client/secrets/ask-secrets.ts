// Gets secret values from the user: from the environment, or else at a prompt that does not echo.
import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import { redacted } from '../../api/masking/redact.ts';
import type { Context } from '../../cli/context.ts';
import { printable, table } from '../../cli/output/terminal.ts';
import { InputError, messageOf } from '../../system/errors.ts';

/** `variable` holds the value, or `<variable>_FILE` names a file that does. `what` says what the value is for. */
export type Question = { variable: string; what: string };

export function canPrompt({ stdin, stderr }: Context): boolean {
  return Boolean(stderr.isTTY && 'isTTY' in stdin && stdin.isTTY);
}

async function fromEnvironment({ env }: Context, variable: string): Promise<string | undefined> {
  // A CI system sets a secret that it withholds to the empty text.
  const file = env[`${variable}_FILE`];
  if (env[variable] || !file) return env[variable] || undefined;
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new InputError(`${variable}_FILE: ${messageOf(error)}`);
  });
}

async function prompt({ stdin, stderr }: Context, questions: Question[], answers: Map<string, string>): Promise<void> {
  const silent = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: stdin, output: silent, terminal: true, historySize: 0 });
  terminal.on('SIGINT', () => {
    terminal.close();
    stderr.write('\n');
    process.kill(process.pid, 'SIGINT');
  });
  const lines = terminal[Symbol.asyncIterator]();
  try {
    for (const { variable, what } of questions) {
      stderr.write(`Value of ${printable(what)} (or set ${variable}): `);
      const line = await lines.next();
      stderr.write('\n');
      if (line.done || !line.value) return;
      answers.set(variable, line.value);
    }
  } finally {
    terminal.close();
  }
}

/** The values by variable. Throws an InputError, which begins with `need` and names each value that is missing. */
export async function askForSecrets(context: Context, need: string, asked: Question[]): Promise<Map<string, string>> {
  const questions = [...new Map(asked.map((each) => [each.variable, each])).values()];
  const answers = new Map<string, string>();
  for (const { variable } of questions) {
    const value = await fromEnvironment(context, variable);
    if (value) answers.set(variable, value);
  }
  const open = (): Question[] => questions.filter(({ variable }) => !answers.has(variable));
  if (open().length > 0 && canPrompt(context)) {
    context.stderr.write(`${need} What you type is not shown.\n`);
    await prompt(context, open(), answers);
  }
  for (const [variable, value] of answers)
    if (value.includes(redacted))
      throw new InputError(`${variable} is ${redacted}, which stands for a masked value. Give the value itself.`);
  if (open().length === 0) return answers;
  const rows = table(
    open().map(({ variable, what }) => [variable, printable(what)]),
    '  ',
  );
  throw new InputError(
    `${need} Set these environment variables, or run the command in a terminal to be asked:\n${rows}For a value that is in a file, add _FILE to the variable's name and give the file's path.`,
  );
}
