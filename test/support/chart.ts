import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools } from '../../src/local-hub/tools/toolbox.ts';
import { packagePath } from '../../src/system/package.ts';
import { execute } from '../../src/system/process.ts';

export async function runAgainst(kubeconfig: string, program: 'helm' | 'kubectl', ...args: string[]): Promise<string> {
  const tools = await ensureServerTools(labSettings(process.env), () => undefined);
  return execute([tools.path(program), ...args], {
    env: { ...tools.env, KUBECONFIG: kubeconfig, HOME: dirname(kubeconfig) },
  });
}

/** With the real Helm. */
export async function installChart(kubeconfig: string, values: object, ...flags: string[]): Promise<string> {
  const file = join(dirname(kubeconfig), 'values.json');
  await writeFile(file, JSON.stringify(values));
  return runAgainst(
    kubeconfig,
    'helm',
    'install',
    'petri',
    packagePath('deploy'),
    '-n',
    'petri-system',
    '-f',
    file,
    ...flags,
  );
}
