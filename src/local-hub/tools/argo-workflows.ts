import { existsSync } from 'node:fs';
import { rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { buildFlags, ensureGoModule, type GoModule, goModuleFolder } from './go-module.ts';
import type { Installer } from './install-once.ts';
import { InstallError, isProgram } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';

const goModule = 'github.com/argoproj/argo-workflows/v4';
const programNames = ['workflow-controller', 'argoexec'];

const argoWorkflows: GoModule = {
  name: 'argo-workflows',
  title: 'Argo Workflows',
  estimate: 'about six minutes on two cores (PETRI_ARGO_WORKFLOWS can name ready programs)',
  scratchGigabytes: 4,
  async build({ go, folder, scratch, staged }) {
    await go('downloading modules', ['mod', 'vendor']);
    await rm(join(scratch, 'gopath'), { recursive: true, force: true });
    // In Argo's repository this file is a symbolic link, and Go modules leave those out.
    const link = join(folder, 'vendor', goModule, 'workflow/executor/osspecific/signal_linux.go');
    if (!existsSync(link)) await symlink('signal_darwin.go', link);
    await go('compiling', ['build', '-mod=vendor', ...buildFlags, '-o', `${staged}/`, 'tool']);
  },
};

export function argoWorkflowsFolder(settings: LabSettings): string {
  return settings.argoWorkflowsDir ?? goModuleFolder(settings, argoWorkflows);
}

/** The folder with `workflow-controller` and `argoexec`. No package has them, so they are built from the pinned module. */
export async function ensureArgoWorkflows(installer: Installer): Promise<string> {
  const folder = installer.settings.argoWorkflowsDir;
  if (!folder) return ensureGoModule(installer, argoWorkflows);
  const missing = programNames.filter((name) => !isProgram(join(folder, name)));
  if (missing.length === 0) return folder;
  throw new InstallError(
    `PETRI_ARGO_WORKFLOWS names ${folder}, which has no program ${missing.join(' or ')}. Unset it to have Petri build them.`,
  );
}
