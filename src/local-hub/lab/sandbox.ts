import { isAbsolute, join } from 'node:path';
import { launch, type ProgramSpec } from '../../system/daemon.ts';
import type { Environment } from '../../system/environment.ts';
import { identify, type ProcessIdentity } from '../../system/process-identity.ts';
import { executeBriefly } from '../../system/process.ts';
import type { Toolbox } from '../tools/toolbox.ts';

/**
 * Network, process, mount and host name namespaces. They have no name on the host, and last as long as their first
 * process, which ends when the supervisor's end of a pipe closes: however the supervisor dies, no pod outlives it.
 */
export type Sandbox = {
  init: ProcessIdentity;
  /** Starts a program that should never end. Its log is `<label>.log` in the folder. */
  start(spec: ProgramSpec): void;
  run(program: string, args: string[], input?: string): Promise<string>;
};

export type SandboxRequest = {
  tools: Toolbox;
  /** Every program's working folder. */
  folder: string;
  /** Shell commands that the first process runs before anything else starts. */
  setup: string;
  /** Hears of every program that ends, with the end of its log. */
  died: (message: string) => void;
};

// A program's parent, outside the sandbox, which ends as the program did. nsenter's own would stop when the program
// is stopped and then never reap it, and a sandbox cannot end while it holds a process that nobody has reaped.
const parent = '"$@"; code=$?; [ $code -le 128 ] || [ $code -gt 159 ] || kill -$((code - 128)) $$; exit $code';

export async function createSandbox({ tools, folder, setup, died }: SandboxRequest): Promise<Sandbox> {
  const env: Environment = { ...tools.env, HOME: folder, TMPDIR: join(folder, 'tmp') };
  // /proc is still the host's on the first line, so it gives the pid that the host knows. While the shell waits for
  // `cat` it reaps every orphan, as a first process must.
  const script = `read -r pid rest </proc/self/stat\nmount -t proc proc /proc\n${setup}\necho "$pid"\ncat >/dev/null\nexit`;
  const namespaces = ['--net', '--mount', '--pid', '--uts', '--ipc'];
  const first = launch({
    label: 'the first process',
    argv: [tools.path('unshare'), ...namespaces, '--fork', '--kill-child', '/bin/sh', '-ec', script],
    env,
    cwd: folder,
    logFile: join(folder, 'init.log'),
    piped: true,
  });
  const answer = await Promise.race([
    new Promise<number>((resolve) => first.child.stdout?.once('data', (line: Buffer) => resolve(Number(line)))),
    first.ended,
  ]);
  const init = typeof answer === 'number' && identify(answer);
  if (!init) throw new Error(await first.ended);
  void first.ended.then(died);

  // A bare --wd is the first process's own folder, as seen from inside.
  const enter = [tools.path('nsenter'), `--target=${init.pid}`, ...namespaces, '--wd'];
  return {
    init,
    start({ program, label = program, args, env: own }) {
      const path = isAbsolute(program) ? program : tools.path(program);
      const argv = [...enter, '--no-fork', '/bin/sh', '-c', parent, label, path, ...args];
      void launch({ label, argv, env: { ...env, ...own }, logFile: join(folder, `${label}.log`) }).ended.then(died);
    },
    run: (program, args, input) =>
      executeBriefly([...enter, tools.path(program), ...args], { env, input, label: program }),
  };
}
