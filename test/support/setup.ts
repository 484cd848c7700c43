import { execFileSync } from 'node:child_process';
import type { TestProject } from 'vitest/node';
import { packagePath } from '../../src/api/package.ts';
import { labSettings } from '../../src/lab/settings.ts';
import { ensureServerTools, ensureTools } from '../../src/lab/tools/toolbox.ts';

/** Builds the command line and installs the programs, so that no test's time limit has to cover a cold cache. */
export default async function setup(project: TestProject): Promise<void> {
  execFileSync('npm', ['run', '--silent', 'build'], { cwd: packagePath(), stdio: 'inherit' });
  const ensure = project.name === 'lab' ? ensureTools : ensureServerTools;
  await ensure(labSettings(process.env), (text) => console.error(text));
}
