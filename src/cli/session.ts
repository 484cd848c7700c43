// Connects a client function to the command's terminal.
import type { HubOptions, Session } from '../client/session.ts';
import { printable } from '../system/text.ts';
import type { Context } from './context.ts';
import { Progress } from './output/progress.ts';
import { painter } from './output/terminal.ts';

/** `isInterruptible` takes over Ctrl-C, for a command that has cleaning up to do. */
export async function withSession<T>(
  context: Context,
  { context: kubeContext, kubeconfig, namespace, offline }: HubOptions,
  work: (session: Session) => Promise<T>,
  { isInterruptible = false } = {},
): Promise<T> {
  const { stderr, env } = context;
  const progress = new Progress(context);
  const paint = painter(stderr, env);
  const session: Session = {
    context: kubeContext,
    kubeconfig,
    namespace,
    offline,
    env,
    signal: isInterruptible ? context.interruption() : undefined,
    progress: (stage, detail) => progress.show(stage, detail),
    wantsDetail: progress.moving,
    notify(message, severity) {
      progress.stop();
      stderr.write(`${severity ? paint('yellow', printable(message)) : printable(message)}\n`);
    },
    reportLeftovers(leftovers) {
      progress.stop();
      context.reportLeftovers?.(leftovers);
    },
    stdin: () => context.stdin,
    prompt: stderr.isTTY
      ? async (...asked) => (await import('./prompt.ts')).promptForSecrets(context, ...asked)
      : undefined,
  };
  try {
    return await work(session);
  } finally {
    progress.stop();
  }
}
