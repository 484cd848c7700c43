import type { Context } from './context.ts';
import { runProgram } from './program.ts';

const { stdout, stderr, env } = process;
let interrupted: AbortController | undefined;
let ignoresHangUp = false;

const context: Context = {
  // A getter, since opening standard input costs every other command a few milliseconds.
  get stdin() {
    return process.stdin;
  },
  stdout,
  stderr,
  env,
  interruption() {
    if (!interrupted) {
      const controller = (interrupted = new AbortController());
      // A second signal leaves at once. The operator, which is another process, finishes the cleanup.
      for (const name of ['SIGINT', 'SIGTERM', ...(ignoresHangUp ? [] : ['SIGHUP'])])
        process.on(name, () => (controller.signal.aborted ? process.exit(130) : controller.abort()));
    }
    return interrupted.signal;
  },
  ignoreHangUp() {
    // Node undoes what `nohup` has set up, and cannot tell that it ran under `nohup`.
    ignoresHangUp = true;
    process.on('SIGHUP', () => undefined);
  },
};

// A closed pipe, as after `petri ls | head`, must not stop a command from cleaning up.
for (const stream of [stdout, stderr]) stream.on('error', () => undefined);

process.exitCode = await runProgram(process.argv.slice(2), context);
