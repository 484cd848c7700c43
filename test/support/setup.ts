import { execFileSync } from 'node:child_process';
import type { TestProject } from 'vitest/node';
import { packagePath } from '../../src/system/package.ts';
import { addonNames } from '../../src/providers/features/addons.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureAddon } from '../../src/local-hub/tools/addons.ts';
import { ensureServerTools, ensureTools } from '../../src/local-hub/tools/toolbox.ts';

/** Builds the command line and installs the programs, so that no test's time limit has to cover a cold cache. */
export default async function setup(project: TestProject): Promise<void> {
  execFileSync('npm', ['run', '--silent', 'build'], { cwd: packagePath(), stdio: 'inherit' });
  const installer = { settings: labSettings(process.env), progress: (text: string) => console.error(text) };
  const isLab = project.name !== 'server';
  await (isLab ? ensureTools : ensureServerTools)(installer.settings, installer.progress);
  for (const name of isLab ? addonNames : []) await ensureAddon(installer, name);
}
