import { existsSync, readFileSync } from 'node:fs';
import { cp, rm, statfs, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { packagePath } from '../../api/package.ts';
import { scratchGo } from './go.ts';
import { fingerprint, installOnce, type Installer } from './install-once.ts';
import { InstallError, isProgram } from './programs.ts';
import type { LabSettings } from '../settings.ts';

const goModule = 'github.com/argoproj/argo-workflows/v4';
const programNames = ['workflow-controller', 'argoexec'];
const scratchBytes = 4e9;

export function argoWorkflowsFolder(settings: LabSettings): string {
  if (settings.argoWorkflowsDir) return settings.argoWorkflowsDir;
  const sums = readFileSync(packagePath('assets/argo-workflows/go.sum'), 'utf8');
  return join(settings.cacheDir, 'tools', `argo-workflows-${fingerprint(sums.split(/\s+/))}`);
}

/** The folder with `workflow-controller` and `argoexec`. No package has them, so they are built from the pinned module. */
export async function ensureArgoWorkflows(installer: Installer): Promise<string> {
  const folder = argoWorkflowsFolder(installer.settings);
  if (!installer.settings.argoWorkflowsDir) {
    return installOnce(installer, folder, (staged, scratch) => build(installer, staged, scratch));
  }
  const missing = programNames.filter((name) => !isProgram(join(folder, name)));
  if (missing.length === 0) return folder;
  throw new InstallError(
    `PETRI_ARGO_WORKFLOWS names ${folder}, which has no program ${missing.join(' or ')}. Unset it to have Petri build them.`,
  );
}

async function build(installer: Installer, staged: string, scratch: string): Promise<void> {
  const { bavail, bsize } = await statfs(scratch);
  if (bavail * bsize < scratchBytes) {
    throw new InstallError(
      `Building Argo Workflows takes 4 GB of scratch space, and ${installer.settings.cacheDir} has ` +
        `${((bavail * bsize) / 1e9).toFixed(1)} GB free. Free some, or set PETRI_CACHE to a folder on another disk.`,
    );
  }
  installer.progress(
    'Building Argo Workflows, once: about six minutes on two cores (PETRI_ARGO_WORKFLOWS can name ready programs)',
  );
  const started = Date.now();
  let step = 'downloading modules';
  const heartbeat = setInterval(() => {
    installer.progress(`Building Argo Workflows: ${step}, ${Math.round((Date.now() - started) / 1000)} s so far`);
  }, 30_000);
  try {
    const go = await scratchGo(installer, scratch);
    const cwd = join(scratch, 'module');
    await cp(packagePath('assets/argo-workflows'), cwd, { recursive: true });
    await go(['mod', 'vendor'], { cwd });
    await rm(join(scratch, 'gopath'), { recursive: true, force: true });
    // In Argo's repository this file is a symbolic link, and Go modules leave those out.
    const link = join(cwd, 'vendor', goModule, 'workflow/executor/osspecific/signal_linux.go');
    if (!existsSync(link)) await symlink('signal_darwin.go', link);
    step = 'compiling';
    await go(['build', '-mod=vendor', '-trimpath', '-ldflags=-s -w', '-o', `${staged}/`, 'tool'], { cwd });
  } finally {
    clearInterval(heartbeat);
  }
}
