// A user's files in a temporary folder, and the command line run on them in this process.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { runProgram } from '../../src/cli/program.ts';
import { yamlOf } from '../../src/manifests/yaml/write.ts';

/** Objects are written as YAML, and a list of them as several documents. */
export type Files = Record<string, string | Buffer | object>;

export function toYaml(content: object): string {
  return yamlOf(Array.isArray(content) ? content : [content]);
}

/** Removed when the test ends. */
export function folderWith(files: Files): string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'petri-files-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(
      join(root, path),
      typeof content === 'string' || Buffer.isBuffer(content) ? content : toYaml(content),
    );
  }
  return root;
}

export type Outcome = { code: number; out: string; err: string };

/** `@` at the start of an argument stands for `root`, which is also cut from the output. No local hub is in reach. */
export async function petriIn(root: string, args: string[], input: string | Buffer = ''): Promise<Outcome> {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const streams = Promise.all([text(stdout), text(stderr)]);
  const env = { ...process.env, PETRI_HOME: join(root, '.no-hub') };
  const context = {
    stdin: Readable.from([input]),
    stdout,
    stderr,
    env,
    interruption: () => new AbortController().signal,
  };
  const code = await runProgram(
    args.map((arg) => arg.replace(/^@/, () => `${root}/`)),
    context,
  );
  for (const stream of [stdout, stderr]) stream.end();
  const [out = '', err = ''] = (await streams).map((each) => each.replaceAll(`${root}/`, ''));
  return { code, out, err };
}

export function manifest(kind: string, name: string, spec: object): object {
  return { apiVersion: 'experiments.illm.io/v1alpha1', kind, metadata: { name }, spec };
}

/** One local target with these components. */
export function experimentWith(components: object[], more: object = {}): object {
  return manifest('Experiment', 'demo', {
    targets: [{ name: 'app', cluster: { type: 'local' }, components }],
    ...more,
  });
}

export function configMap(name: string, data: object = {}): object {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data };
}
