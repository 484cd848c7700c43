// Programs that no package has. Each is built from a Go module that a folder of assets/ pins with a go.mod and a go.sum.
import { readFileSync } from 'node:fs';
import { cp, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { packagePath } from '../../system/package.ts';
import { scratchGo } from './go.ts';
import { fingerprint, installOnce, type Installer } from './install-once.ts';
import { InstallError } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';

export type GoModule = {
  name: string;
  /** The folder with the go.mod and the go.sum. By default `assets/NAME`. */
  source?: string;
  /** The name in messages. */
  title: string;
  /** How long the build takes, as the first progress message says it. */
  estimate: string;
  scratchGigabytes: number;
  build(steps: BuildSteps): Promise<void>;
};

export type BuildSteps = {
  /** Runs `go` in `folder`. Progress messages name the `step` meanwhile. */
  go(this: void, step: string, args: string[]): Promise<unknown>;
  /** A copy of the module. */
  folder: string;
  scratch: string;
  /** Where the programs go. */
  staged: string;
};

export const buildFlags = ['-trimpath', '-ldflags=-s -w'];

export function goModuleFolder(settings: LabSettings, { name, source = `assets/${name}` }: GoModule): string {
  const sums = readFileSync(packagePath(source, 'go.sum'), 'utf8');
  return join(settings.cacheDir, 'tools', `${name}-${fingerprint(sums.split(/\s+/))}`);
}

/** The cached folder with the module's programs, which are built if the folder is missing. */
export function ensureGoModule(installer: Installer, module: GoModule): Promise<string> {
  const { settings, progress } = installer;
  return installOnce(installer, goModuleFolder(settings, module), async (staged, scratch) => {
    await requireSpace(settings, module, scratch);
    progress(`Building ${module.title}, once: ${module.estimate}`);
    const started = Date.now();
    let current = 'downloading modules';
    const heartbeat = setInterval(() => {
      progress(`Building ${module.title}: ${current}, ${Math.round((Date.now() - started) / 1000)} s so far`);
    }, 30_000);
    try {
      const run = await scratchGo(installer, scratch);
      const folder = join(scratch, 'module');
      await cp(packagePath(module.source ?? `assets/${module.name}`), folder, { recursive: true });
      const go = (step: string, args: string[]): Promise<string> => {
        current = step;
        return run(args, { cwd: folder });
      };
      await module.build({ go, folder, scratch, staged });
    } finally {
      clearInterval(heartbeat);
    }
  });
}

async function requireSpace(settings: LabSettings, module: GoModule, scratch: string): Promise<void> {
  const { bavail, bsize } = await statfs(scratch);
  const free = (bavail * bsize) / 1e9;
  if (free >= module.scratchGigabytes) return;
  throw new InstallError(
    `Building ${module.title} takes ${module.scratchGigabytes} GB of scratch space, and ${settings.cacheDir} has ` +
      `${free.toFixed(1)} GB free. Free some, or set PETRI_CACHE to a folder on another disk.`,
  );
}
