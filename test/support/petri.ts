// The real command line, with a lab and a working folder of its own.
import { type ChildProcess, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { packagePath } from '../../src/system/package.ts';

export type Finished = { code: number | null; stdout: string; stderr: string };

export type Started = {
  child: ChildProcess;
  finished: Promise<Finished>;
  /** Resolves once either stream has shown this. */
  says(pattern: RegExp): Promise<void>;
  /** What it has printed so far. */
  output: { stdout: string; stderr: string };
};

export class Workspace {
  readonly dir = mkdtempSync(join(tmpdir(), 'petri-test-'));
  readonly home = join(this.dir, 'home');
  readonly env: NodeJS.ProcessEnv = { ...process.env, PETRI_HOME: this.home, PETRI_OFFLINE: '1', NO_COLOR: '1' };

  /** Gives the file's whole path. */
  write(path: string, content: string) {
    const file = join(this.dir, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    return file;
  }

  start(args: string[], program = [process.execPath, packagePath('bin', 'petri.js')], cwd = this.dir): Started {
    const child = spawn(program[0]!, [...program.slice(1), ...args], {
      cwd,
      env: this.env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const output = { stdout: '', stderr: '' };
    const listeners = new Set<() => void>();
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text: string) => {
        output[name] += text;
        for (const listener of listeners) listener();
      });
    }
    const finished = new Promise<Finished>((resolve) => child.on('close', (code) => resolve({ code, ...output })));
    const says = (pattern: RegExp) =>
      new Promise<void>((resolve, reject) => {
        const look = () => (pattern.test(output.stdout) || pattern.test(output.stderr)) && resolve();
        listeners.add(look);
        look();
        void finished.then(() =>
          reject(new Error(`It ended without saying ${pattern}:\n${output.stderr}${output.stdout}`)),
        );
      });
    return { child, finished, says, output };
  }

  petri(...args: string[]) {
    return this.start(args).finished;
  }

  /** Adds `--json`, and parses what it printed. */
  async json(...args: string[]) {
    const finished = await this.petri(...args, '--json');
    return { ...finished, json: JSON.parse(finished.stdout) };
  }

  async remove() {
    await this.petri('down');
    rmSync(this.dir, { recursive: true, force: true });
  }
}
