// Builds images with buildah, which needs no engine and no daemon. All that it keeps is in Petri's cache.
import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Environment } from '../../../system/environment.ts';
import { execute } from '../../../system/process.ts';
import { systemFolders } from '../../../system/programs.ts';
import { isRoot } from '../../rootless.ts';
import { ensureCondaPackages } from '../../tools/conda.ts';
import type { Installer } from '../../tools/install-once.ts';
import { buildahPackages } from '../../tools/pins.ts';
import { saveImageArchive } from '../assemble.ts';
import { builtImageArchive } from './archives.ts';
import { buildArgs, type Builder, type BuildRequest } from './builder.ts';
import type { ImageStore } from './store.ts';

/** Every step of every build is an image in buildah's storage. With more than this, the layer cache starts afresh. */
const maxCachedSteps = 500;

export class Buildah implements Builder {
  readonly #installer: Installer;
  readonly #store: ImageStore;
  readonly #folder: string;
  #prefix: Promise<string> | undefined;

  constructor(installer: Installer, store: ImageStore) {
    this.#installer = installer;
    this.#store = store;
    this.#folder = join(installer.settings.cacheDir, 'images/buildah');
  }

  async build(request: BuildRequest): Promise<string> {
    const { settings, progress } = this.#installer;
    const tag = `localhost/${request.name}:latest`;
    await this.#tidy();
    for (const base of request.bases) await this.#load(base);
    const flags = ['--layers', '--format=docker', '--network=host', `--pull=${settings.offline ? 'never' : 'missing'}`];
    const onLine = (line: string): unknown => /^(\[\d+\/\d+\] )?STEP /.test(line) && progress(line);
    const ignore = `--ignorefile=${request.dockerfile}.dockerignore`;
    await this.#run(['build', ...this.#policy, ...flags, ignore, ...buildArgs(request, tag)], onLine);
    // The layers stay uncompressed: a pull never leaves the machine, and gzip would take most of its time.
    return this.#push(['--disable-compression', tag, `oci:${this.#store.folder}:latest`]);
  }

  async push(name: string, digest: string, repository: string): Promise<string> {
    const archive = await builtImageArchive(this.#installer, await this.#store.use(name, digest));
    const id = await this.#run(['pull', ...this.#policy, '--quiet', `oci-archive:${archive}`]);
    // Like Docker, this asks a registry on loopback for no certificate.
    const isLoopback = /^(localhost|127\.[\d.]+)(:\d+)?\//.test(repository);
    const destination = `docker://${repository}:${digest.slice(7, 19)}`;
    return this.#push([...(isLoopback ? ['--tls-verify=false'] : []), id.trim(), destination]);
  }

  async #push(args: string[]): Promise<string> {
    const file = join(this.#folder, 'tmp/digest');
    await this.#run(['push', ...this.#policy, '--quiet', `--digestfile=${file}`, ...args]);
    return (await readFile(file, 'utf8')).trim();
  }

  get #policy(): string[] {
    return [`--signature-policy=${join(this.#folder, 'policy.json')}`];
  }

  /** Puts a `petri.local` image into buildah's storage, unless that version of it is there. */
  async #load(image: string): Promise<void> {
    const { settings, progress, signal } = this.#installer;
    const archive = await saveImageArchive(settings, image, progress, signal);
    const mark = join(this.#folder, 'loaded', basename(dirname(archive)));
    if (existsSync(mark)) return;
    await this.#run(['pull', ...this.#policy, '--quiet', `docker-archive:${archive}`]);
    await mkdir(dirname(mark), { recursive: true });
    await writeFile(mark, image);
  }

  /** Removes what an interrupted build has left, and a layer cache that has grown too large. */
  async #tidy(): Promise<void> {
    const count = async (kind: string): Promise<number> =>
      (await readdir(join(this.#folder, `storage/overlay-${kind}`), { withFileTypes: true }).catch(() => [])).filter(
        (each) => each.isDirectory(),
      ).length;
    if ((await count('containers')) > 0) await this.#run(['rm', '--all']);
    if ((await count('images')) <= maxCachedSteps) return;
    await rm(join(this.#folder, 'loaded'), { recursive: true, force: true });
    await this.#run(['rmi', '--all', '--force']);
  }

  async #run(args: string[], onLine?: (line: string) => void): Promise<string> {
    const { settings, signal } = this.#installer;
    const prefix = await (this.#prefix ??= this.#install());
    const own = (path: string): string => join(this.#folder, path);
    const env = {
      ...settings.hostEnv,
      PATH: [join(prefix, 'bin'), ...systemFolders(settings.hostEnv)].join(':'),
      TMPDIR: own('tmp'),
      XDG_DATA_HOME: own('data'),
      XDG_RUNTIME_DIR: own('tmp'),
      // Taken for root, buildah would keep files in /var/lib/containers and /run/containers.
      ...(isRoot() && { _CONTAINERS_ROOTLESS_UID: '1' }),
      REGISTRY_AUTH_FILE: settings.hostEnv.REGISTRY_AUTH_FILE ?? loginFile(settings.hostEnv),
      BUILDAH_ISOLATION: 'chroot',
      CONTAINERS_CONF: own('containers.conf'),
      CONTAINERS_STORAGE_CONF: own('storage.conf'),
      CONTAINERS_REGISTRIES_CONF: settings.hostEnv.CONTAINERS_REGISTRIES_CONF ?? own('registries.conf'),
    };
    // Mounts and processes of the build end with these namespaces. For a user other than root, buildah makes its own.
    const isolated = isRoot() ? ['unshare', '--mount', '--pid', '--mount-proc', '--kill-child'] : [];
    const argv = [...isolated, join(prefix, 'bin/buildah'), ...args];
    return execute(argv, { env, signal, onLine, label: 'buildah', stopsChildren: true });
  }

  async #install(): Promise<string> {
    const prefix = await ensureCondaPackages(this.#installer, 'buildah', buildahPackages);
    const own = (path: string): string => join(this.#folder, path);
    await rm(own('tmp/digest'), { force: true });
    for (const folder of ['tmp', 'helpers']) await mkdir(own(folder), { recursive: true, mode: 0o700 });
    // buildah wants to find netavark, which it never runs for a build on the host's network.
    if (!existsSync(own('helpers/netavark'))) await symlink('/bin/false', own('helpers/netavark'));
    // As root buildah would raise these limits, which fails in most containers.
    const limits = await readFile('/proc/self/limits', 'utf8');
    const hard = (name: string): string => new RegExp(`^Max ${name}\\s+\\S+\\s+(\\d+)`, 'm').exec(limits)?.[1] ?? '-1';
    const quoted = (path: string): string => JSON.stringify(own(path));
    const files = {
      'policy.json': JSON.stringify({ default: [{ type: 'insecureAcceptAnything' }] }),
      'registries.conf': 'unqualified-search-registries = ["docker.io"]\n',
      'storage.conf': `[storage]\ndriver = "overlay"\ngraphroot = ${quoted('storage')}\nrootless_storage_path = ${quoted('storage')}\nrunroot = ${quoted('tmp/run')}\n`,
      'containers.conf': `[engine]\nhelper_binaries_dir = [${quoted('helpers')}]\n[network]\nnetwork_config_dir = ${quoted('tmp/networks')}\n[containers]\ndefault_ulimits = ["nofile=${hard('open files')}", "nproc=${hard('processes')}"]\n`,
    };
    for (const [name, text] of Object.entries(files)) await writeFile(own(name), text);
    return prefix;
  }
}

/** Where `podman login` keeps credentials, if it has any. buildah reads Docker's by itself. */
function loginFile({ XDG_RUNTIME_DIR }: Environment): string | undefined {
  const file = join(XDG_RUNTIME_DIR ?? '/run', 'containers/auth.json');
  return existsSync(file) ? file : undefined;
}
