import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { findProgram, InstallError, systemFolders } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';
import { argoWorkflowsFolder, ensureArgoWorkflows } from './argo-workflows.ts';
import { condaFolder, ensureCondaPackages } from './conda.ts';
import { debianFolder, debianLayout, ensureDebianPackages, hasApt } from './debian.ts';
import { type Installer, installOnce, type Progress } from './install-once.ts';
import { labPackages, systemPackages } from './pins.ts';

export type Toolbox = {
  /** The absolute path of a lab program, or of one on the system. Throws if there is none. */
  path(program: string): string;
  /** What those programs need in their environment: PATH, their libraries, and telemetry off. */
  env: Record<string, string>;
  cniDir: string;
};

const condaSpecs = Object.entries(labPackages).map(([name, version]) => `${name}=${version}`);
const noTelemetry = { K6_NO_USAGE_REPORT: 'true', MINIO_UPDATE: 'off', MINIO_CALLHOME_ENABLE: 'off' };

/** The conda-forge programs alone: enough for a bare API server, Helm or MinIO. Needs no root. */
export async function ensureServerTools(
  settings: LabSettings,
  progress: Progress,
  signal?: AbortSignal,
): Promise<Toolbox> {
  const conda = await ensureCondaPackages({ settings, progress, signal }, 'lab', condaSpecs);
  return toolbox(settings, conda, { folders: [], env: {} });
}

/** Every program that the lab runs. The first call on a machine installs them; later ones only look. */
export async function ensureTools(settings: LabSettings, progress: Progress, signal?: AbortSignal): Promise<Toolbox> {
  const failure = new AbortController();
  const installer = { settings, progress, signal: AbortSignal.any([failure.signal, ...(signal ? [signal] : [])]) };
  setMaxListeners(0, installer.signal);
  const installs = [
    ensureArgoWorkflows(installer),
    ensureCondaPackages(installer, 'lab', condaSpecs),
    ensureSystemPrograms(installer),
    pastaFolders(installer),
  ] as const;
  try {
    const [argo, conda, system, pasta] = await Promise.all(installs);
    return toolbox(settings, conda, { folders: [argo, ...system.folders, ...pasta], env: system.env });
  } catch (error) {
    failure.abort();
    await Promise.allSettled(installs);
    throw error;
  }
}

/** The slow installs that `ensureTools` has yet to make. */
export function pendingInstalls(settings: LabSettings): string[] {
  return [
    ...(existsSync(condaFolder(settings, 'lab', condaSpecs)) ? [] : ["conda-forge's programs"]),
    ...(existsSync(argoWorkflowsFolder(settings)) ? [] : ['Argo Workflows']),
  ];
}

/** A static busybox, for images. */
export async function ensureBusybox(installer: Installer): Promise<string> {
  const { folders } = await ensureSystemPrograms(installer);
  const found = findProgram('busybox', [...folders, ...systemFolders(installer.settings.hostEnv)]);
  if (!found) throw new InstallError("Images need a static busybox. Install it with this system's package manager.");
  return found;
}

type Programs = { folders: string[]; env: Record<string, string> };

function toolbox(settings: LabSettings, conda: string, more: Programs): Toolbox {
  const folders = [join(conda, 'bin'), ...more.folders, ...systemFolders(settings.hostEnv)];
  return {
    path(program) {
      const found = findProgram(program, folders);
      if (found) return found;
      throw new InstallError(
        `The lab needs ${program}, which is not on PATH. Install it with this system's package manager.`,
      );
    },
    env: { PATH: folders.join(':'), ...more.env, ...noTelemetry },
    cniDir: join(conda, 'lib/cni'),
  };
}

/** Only a lab with egress needs pasta. Where the archive has none, the lab starts without egress, and says so. */
async function pastaFolders({ settings, progress, signal }: Installer): Promise<string[]> {
  if (settings.offline || findProgram('pasta', systemFolders(settings.hostEnv))) return [];
  return ensureDebianPackages(settings, ['passt'], progress, signal).then(
    (root) => debianLayout(root).programs,
    () => [],
  );
}

/** The cache's folders that a lab on this machine uses, whether they exist or not. */
export function labToolFolders(settings: LabSettings): string[] {
  const system = debianFolder(settings, missingPackages(settings));
  return [
    condaFolder(settings, 'lab', condaSpecs),
    argoWorkflowsFolder(settings),
    system,
    `${system}-iptables`,
    debianFolder(settings, ['passt']),
  ];
}

function missingPackages(settings: LabSettings): string[] {
  const folders = systemFolders(settings.hostEnv);
  return Object.entries(systemPackages)
    .filter(([name, programs]) => {
      // Debian's plain busybox package has the same program, linked dynamically.
      if (name === 'busybox-static' && hasApt(settings)) return true;
      return !programs.every((program) => findProgram(program, folders));
    })
    .map(([name]) => name);
}

async function ensureSystemPrograms(installer: Installer): Promise<Programs> {
  const packages = missingPackages(installer.settings);
  if (packages.length === 0) return { folders: [], env: {} };
  const root = await ensureDebianPackages(installer.settings, packages, installer.progress, installer.signal);
  const { programs, libraries } = debianLayout(root);
  const env: Record<string, string> = libraries.length > 0 ? { LD_LIBRARY_PATH: libraries.join(':') } : {};
  if (!packages.includes('iptables')) return { folders: programs, env };
  // Debian makes these names in an install script, and none has run.
  const aliases = await installOnce(installer, `${root}-iptables`, async (staged) => {
    await mkdir(staged);
    for (const name of ['iptables', 'ip6tables'].flatMap((base) => [base, `${base}-save`, `${base}-restore`])) {
      await symlink(join(root, 'usr/sbin/xtables-nft-multi'), join(staged, name));
    }
  });
  const XTABLES_LIBDIR = libraries.map((folder) => join(folder, 'xtables')).join(':');
  return { folders: [aliases, ...programs], env: { ...env, XTABLES_LIBDIR } };
}
