import { existsSync, readFileSync } from 'node:fs';
import { mkdir, rm, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../system/errors.ts';
import { packagePath } from '../../system/package.ts';
import { allSettledOrThrow } from '../../system/parallel.ts';
import { InstallError, isProgram } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';
import { buildFlags, ensureGoModule, type GoModule, goModuleFolder } from './go-module.ts';
import { type Installer, installOnce } from './install-once.ts';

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

/** The folder with `workflow-controller` and `argoexec`. No package has them, so they come from Argo's release images or, where no registry serves those, from the pinned module. */
export async function ensureArgoWorkflows(installer: Installer): Promise<string> {
  const folder = installer.settings.argoWorkflowsDir;
  if (!folder) return (await fromReleaseImages(installer)) ?? ensureGoModule(installer, argoWorkflows);
  const missing = programNames.filter((name) => !isProgram(join(folder, name)));
  if (missing.length === 0) return folder;
  throw new InstallError(
    `PETRI_ARGO_WORKFLOWS names ${folder}, which has no program ${missing.join(' or ')}. Unset it to have Petri build them.`,
  );
}

/** The release that assets/argo-workflows pins, such as `v4.0.5`. */
export function argoWorkflowsVersion(): string {
  return (
    new RegExp(`${goModule} (v\\S+)`).exec(readFileSync(packagePath('assets/argo-workflows/go.mod'), 'utf8'))?.[1] ?? ''
  );
}

/** Undefined offline, and where the registry does not serve the images. A download that then fails is an error. */
async function fromReleaseImages(installer: Installer): Promise<string | undefined> {
  const { settings, progress, signal } = installer;
  const folder = argoWorkflowsFolder(settings);
  if (settings.offline || existsSync(folder)) return undefined;
  const [{ extractProgram, findImage }, { upstreamFor }] = await Promise.all([
    import('./release-image.ts'),
    import('../lab/registry/upstream.ts'),
  ]);
  const upstream = await upstreamFor(installer);
  const images = await Promise.all(
    programNames.map(async (program) => ({
      program,
      image: await findImage(upstream, `${settings.argoImages}/${program}`, argoWorkflowsVersion()),
    })),
  ).catch((error: unknown) => {
    signal?.throwIfAborted();
    progress(`Argo Workflows' release images are out of reach: ${messageOf(error)}`);
  });
  if (!images) return undefined;
  return installOnce(installer, folder, async (into, scratch) => {
    await mkdir(into);
    await allSettledOrThrow(
      images.map(({ program, image }) => extractProgram(installer, upstream, image, { program, into, scratch })),
    );
  });
}
