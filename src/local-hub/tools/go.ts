import { mkdir, readdir, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { execute } from '../../system/process.ts';
import { findProgram, systemFolders } from '../../system/programs.ts';
import type { LabSettings } from '../settings.ts';
import { createCondaPrefix } from './conda.ts';
import { fingerprint, type Installer, installOnce, type Progress } from './install-once.ts';
import { goToolchain } from './pins.ts';

export type Go = (args: string[], options?: { cwd?: string; installTo?: string }) => Promise<string>;

export function atLeast(version: string, minimum: string): boolean {
  return version.localeCompare(minimum, 'en', { numeric: true }) >= 0;
}

/** A `go` command that writes nothing outside `scratch`: the system's if it is new enough, else conda-forge's. */
export async function scratchGo(installer: Installer, scratch: string): Promise<Go> {
  const { hostEnv } = installer.settings;
  const config = join(scratch, 'config');
  // GOTELEMETRY only reports the mode. The switch itself is this file.
  await mkdir(join(config, 'go/telemetry'), { recursive: true });
  await writeFile(join(config, 'go/telemetry/mode'), 'off');
  await mkdir(join(scratch, 'tmp'));
  const env = {
    ...hostEnv,
    GOENV: hostEnv.GOENV ?? userGoEnv(installer.settings),
    XDG_CONFIG_HOME: config,
    GOTELEMETRY: 'off',
    GOTOOLCHAIN: 'local',
    GOWORK: 'off',
    GOFLAGS: '-modcacherw -buildvcs=false',
    GOPATH: join(scratch, 'gopath'),
    GOMODCACHE: join(scratch, 'gopath/pkg/mod'),
    GOCACHE: join(scratch, 'gocache'),
    GOTMPDIR: join(scratch, 'tmp'),
    CGO_ENABLED: '0',
    GOROOT: undefined,
    GOOS: undefined,
    GOARCH: undefined,
  };
  let go = findProgram('go', [...systemFolders(hostEnv), '/usr/local/go/bin']);
  const version = go ? await execute([go, 'env', 'GOVERSION'], { env, cwd: scratch }).catch(() => '') : '';
  if (!go || !atLeast(/\d[\d.]*/.exec(version)?.[0] ?? '0', goToolchain.minimum)) {
    installer.progress(`Fetching Go from conda-forge, since this machine has no Go ${goToolchain.minimum} or later`);
    const prefix = join(scratch, 'toolchain');
    await createCondaPrefix(installer, [goToolchain.package], prefix, prefix);
    go = join(prefix, 'bin/go');
  }
  const program = go;
  const PATH = [dirname(program), ...systemFolders(hostEnv)].join(':');
  return (args, { cwd = scratch, installTo } = {}) =>
    execute([program, ...args], { env: { ...env, PATH, GOBIN: installTo }, cwd, signal: installer.signal });
}

/** Where `go env -w` keeps the user's module proxy. */
function userGoEnv({ hostEnv }: LabSettings): string | undefined {
  if (process.platform !== 'linux') return undefined;
  return join(hostEnv.XDG_CONFIG_HOME || join(hostEnv.HOME ?? '/', '.config'), 'go/env');
}

type GoProgram = { program: string; module: string; version: string };

export function goProgramFolder({ cacheDir }: LabSettings, { program, module, version }: GoProgram): string {
  return join(cacheDir, 'tools', `${program}-${fingerprint(module, version)}`);
}

/** Builds a pinned Go module's program once, with `go install`, and returns its path. */
export async function ensureGoProgram(
  settings: LabSettings,
  { program, module, version }: GoProgram,
  progress: Progress,
  signal?: AbortSignal,
): Promise<string> {
  const installer = { settings, progress, signal };
  const folder = goProgramFolder(settings, { program, module, version });
  await installOnce(installer, folder, async (staged, scratch) => {
    progress(`Building ${program} ${version}, once`);
    const go = await scratchGo(installer, scratch);
    await go(['install', '-trimpath', '-ldflags=-s -w', `${module}@${version}`], { installTo: staged });
    // Go names a program after its folder, which may be as vague as `server`.
    const [built = program] = await readdir(staged);
    await rename(join(staged, built), join(staged, program));
  });
  return join(folder, program);
}
