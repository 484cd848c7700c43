// The user's own kubeconfig files, merged by kubectl's rules.
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { Environment } from '../system/environment.ts';
import { messageOf } from '../system/errors.ts';
import { unlessAbsent } from '../system/files.ts';
import { type Entry, isEntry, kubeconfigOf, parseQuietly } from './kubeconfig.ts';

export type Choice = { kubeconfig?: string; context?: string; env: Environment };

type File = { path: string; content: Entry };

/** A kubeconfig that holds only the chosen context, with every path absolute. */
export function chosenKubeconfig(choice: Choice): string {
  const files = filesOf(choice);
  const name = choice.context ?? files.map(({ content }) => content['current-context']).find(Boolean);
  const context = find(files, 'context', name);
  if (!context) {
    const known = new Set(files.flatMap((file) => entriesOf(file, 'context').map((each) => String(each.name))));
    const wanted = typeof name === 'string' ? `context "${name}"` : 'current context';
    throw new Error(`the kubeconfig has no ${wanted}. It has: ${[...known].join(', ') || 'none'}`);
  }
  const cluster = find(files, 'cluster', context.cluster);
  if (!cluster) throw new Error(`the kubeconfig has no cluster "${String(context.cluster)}"`);
  const { tokenFile, ...user } = find(files, 'user', context.user) ?? {};
  if (typeof tokenFile === 'string') user.token = readFileSync(tokenFile, 'utf8').trim();
  return kubeconfigOf('chosen', cluster, user);
}

/** A file that a flag names must exist. One in `KUBECONFIG` need not. */
function filesOf({ kubeconfig, env }: Choice): File[] {
  const listed = env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const usual = listed.length > 0 ? listed : [join(env.HOME ?? homedir(), '.kube/config')];
  return (kubeconfig ? [kubeconfig] : usual).flatMap((path) => {
    const text = unlessAbsent(() => readFileSync(path, 'utf8'));
    if (text === undefined && kubeconfig) throw new Error(`there is no file ${path}`);
    try {
      return text === undefined ? [] : { path, content: parseQuietly(text) };
    } catch (error) {
      throw new Error(`${path}: ${messageOf(error)}`, { cause: error });
    }
  });
}

function entriesOf({ content }: File, what: string): Entry[] {
  const list = content[`${what}s`];
  return Array.isArray(list) ? list.filter(isEntry) : [];
}

/** The first file that has a name gives the whole entry. */
function find(files: File[], what: 'context' | 'cluster' | 'user', name: unknown): Entry | undefined {
  for (const file of files) {
    const entry = entriesOf(file, what).find((each) => each.name === name);
    if (entry) return withAbsolutePaths(isEntry(entry[what]) ? entry[what] : {}, dirname(file.path));
  }
  return undefined;
}

function withAbsolutePaths(entry: Entry, folder: string): Entry {
  const fields = Object.entries(entry).map(([field, value]): [string, unknown] => {
    if (field === 'exec' && isEntry(value)) return [field, withAbsolutePaths(value, folder)];
    if (typeof value !== 'string' || value === '') return [field, value];
    const isPath = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'].includes(field);
    return [field, isPath || (field === 'command' && value.includes('/')) ? resolve(folder, value) : value];
  });
  return Object.fromEntries(fields);
}
