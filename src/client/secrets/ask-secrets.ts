// Gets secret values from the user: from the environment, or else through the session's prompt.
import { readFile } from 'node:fs/promises';
import { redacted } from '../../api/masking/redact.ts';
import { table } from '../../system/table.ts';
import { InputError, messageOf } from '../../system/errors.ts';
import { printable } from '../../system/text.ts';
import type { Question, Session } from '../session.ts';

export type Asker = Pick<Session, 'env' | 'prompt'>;

async function fromEnvironment({ env }: Asker, variable: string): Promise<string | undefined> {
  // A CI system sets a secret that it withholds to the empty text.
  const file = env[`${variable}_FILE`];
  if (env[variable] || !file) return env[variable] || undefined;
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new InputError(`${variable}_FILE: ${messageOf(error)}`);
  });
}

/** The values by variable. Throws an InputError, which begins with `need` and names each value that is missing. */
export async function askForSecrets(session: Asker, need: string, asked: Question[]): Promise<Map<string, string>> {
  const questions = [...new Map(asked.map((each) => [each.variable, each])).values()];
  const answers = new Map<string, string>();
  for (const { variable } of questions) {
    const value = await fromEnvironment(session, variable);
    if (value) answers.set(variable, value);
  }
  const open = (): Question[] => questions.filter(({ variable }) => !answers.has(variable));
  const typed = open().length > 0 ? await session.prompt?.(need, open()) : undefined;
  for (const [variable, value] of typed ?? []) answers.set(variable, value);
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
