// Asks for secret values at a terminal, without echoing them.
import { createInterface } from 'node:readline';
import { Writable } from 'node:stream';
import type { Question } from '../client/session.ts';
import { printable } from '../system/text.ts';
import type { Context } from './context.ts';

export async function promptForSecrets(
  { stdin, stderr }: Pick<Context, 'stdin' | 'stderr'>,
  need: string,
  questions: Question[],
): Promise<Map<string, string>> {
  const answers = new Map<string, string>();
  if (!('isTTY' in stdin && stdin.isTTY)) return answers;
  stderr.write(`${need} What you type is not shown.\n`);
  const silent = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: stdin, output: silent, terminal: true, historySize: 0 });
  let isInterrupted = false;
  terminal.on('SIGINT', () => {
    isInterrupted = true;
    terminal.close();
  });
  const lines = terminal[Symbol.asyncIterator]();
  try {
    for (const { variable, what } of questions) {
      stderr.write(`Value of ${printable(what)} (or set ${variable}): `);
      const line = await lines.next();
      stderr.write('\n');
      if (isInterrupted) throw new DOMException('Interrupted', 'AbortError');
      if (line.done || !line.value) break;
      answers.set(variable, line.value);
    }
    return answers;
  } finally {
    terminal.close();
  }
}
