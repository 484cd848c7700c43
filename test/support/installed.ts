// The package as a user gets it: installed by npm into a project outside this checkout.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../src/system/package.ts';
import { execute } from '../../src/system/process.ts';

const env = { ...process.env, npm_config_prefer_offline: 'true', npm_config_audit: 'false', npm_config_fund: 'false' };

/** The tarball of `npm pack`. The tests' set-up has built `dist` already. */
export async function packed(folder: string): Promise<string> {
  const name = await execute(['npm', 'pack', '--silent', '--ignore-scripts', '--pack-destination', folder], {
    env,
    cwd: packagePath(),
  });
  return join(folder, name.trim().split('\n').at(-1)!);
}

/** The URL of a Git repository that has the working tree's sources, and nothing built. */
export async function committed(folder: string): Promise<string> {
  const repository = join(folder, 'repository');
  const sources =
    'assets bin deploy examples scripts src .gitignore .npmrc package.json package-lock.json tsconfig.json';
  for (const path of sources.split(' ')) cpSync(packagePath(path), join(repository, path), { recursive: true });
  const git = (...args: string[]) =>
    execute(['git', '-c', 'user.name=Test', '-c', 'user.email=test@localhost', ...args], { env, cwd: repository });
  await git('init', '--quiet');
  await git('add', '--all');
  await git('commit', '--quiet', '--message', 'Sources');
  return `git+file://${repository}`;
}

export async function installInto(project: string, from: string): Promise<void> {
  mkdirSync(project, { recursive: true });
  writeFileSync(join(project, 'package.json'), JSON.stringify({ name: 'user', private: true, type: 'module' }));
  await execute(['npm', 'install', '--loglevel=error', from], { env, cwd: project });
}
