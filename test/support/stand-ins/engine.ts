import { chmod, copyFile, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { packagePath } from '../../../src/system/package.ts';
import { type Engine, kindRelease } from '../../../src/providers/kind/command.ts';
import { type Credentials, formatKubeconfig } from '../../../src/kube/kubeconfig.ts';
import { labSettings } from '../../../src/local-hub/settings.ts';
import { ensureGoProgram } from '../../../src/local-hub/tools/go.ts';

export type StandInEngine = {
  folder: string;
  /** Its PATH holds the stand-in and nothing else, so that no real engine can be found. */
  env: { PATH: string; HOME: string };
  containers(): Promise<string[]>;
  calls(): Promise<string[]>;
};

export function realKind(): Promise<string> {
  return ensureGoProgram(labSettings(process.env), kindRelease, (text) => console.error(text));
}

export async function standInEngine(folder: string, engine: Engine, cluster: Credentials): Promise<StandInEngine> {
  await mkdir(join(folder, 'containers'), { recursive: true });
  await copyFile(packagePath('test/support/stand-ins/engine.sh'), join(folder, engine));
  await chmod(join(folder, engine), 0o755);
  await writeFile(join(folder, 'port'), new URL(cluster.server).port);
  await writeFile(join(folder, 'admin.conf'), formatKubeconfig('kubernetes', cluster));
  await writeFile(join(folder, 'calls'), '');
  return {
    folder,
    env: { PATH: folder, HOME: folder },
    containers: () => readdir(join(folder, 'containers')),
    calls: async () => (await readFile(join(folder, 'calls'), 'utf8')).split('\n').filter(Boolean),
  };
}
