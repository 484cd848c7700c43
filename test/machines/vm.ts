// A virtual machine under software emulation, with no route out. What the guest writes is dropped when it stops.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { labSettings } from '../../src/local-hub/settings.ts';
import { debianLayout, ensureDebianPackages } from '../../src/local-hub/tools/debian.ts';
import { fingerprint, installOnce } from '../../src/local-hub/tools/install-once.ts';
import { packagePath } from '../../src/system/package.ts';
import { freePort } from '../../src/system/ports.ts';
import { execute } from '../../src/system/process.ts';
import { systemFolders } from '../../src/system/programs.ts';
import { until } from '../../src/system/wait.ts';

export type Guest = {
  /** Rejects unless the command exits 0. Its standard error is shown as it comes. */
  run(user: 'root' | 'dev', command: string): Promise<string>;
  stop(): Promise<void>;
};

const settings = labSettings({ ...process.env, PETRI_OFFLINE: '1' });
const installer = { settings, progress: (text: string) => console.error(text) };

async function emulator() {
  const packages = ['qemu-system-x86', 'qemu-system-common', 'qemu-system-data', 'seabios', 'debootstrap'];
  const root = await ensureDebianPackages(settings, packages, installer.progress);
  const { programs, libraries } = debianLayout(root);
  const env = {
    ...process.env,
    PATH: [...programs, ...systemFolders(process.env)].join(':'),
    LD_LIBRARY_PATH: libraries.join(':'),
    QEMU_MODULE_DIR: join(root, 'usr/lib/x86_64-linux-gnu/qemu'),
    DEBOOTSTRAP_DIR: join(root, 'usr/share/debootstrap'),
  };
  return { env, firmware: ['qemu', 'seabios'].flatMap((name) => ['-L', join(root, 'usr/share', name)]) };
}

/** The folder with the guest's disk, kernel and SSH key. The first call takes some minutes. */
export async function guestImage() {
  const script = packagePath('test/machines/guest-image.sh');
  const folder = join(
    settings.cacheDir,
    'tools',
    `guest-${fingerprint(readFileSync(script, 'utf8'), process.version)}`,
  );
  return installOnce(installer, folder, async (staged, scratch) => {
    installer.progress('Building the guest, once');
    const env = { ...(await emulator()).env, LD_LIBRARY_PATH: undefined };
    const root = join(scratch, 'root');
    await execute(['unshare', '--mount', '--pid', '--uts', '--fork', '--kill-child', 'sh', script, root], { env });
    await mkdir(staged);
    await execute(['ssh-keygen', '-q', '-t', 'ed25519', '-N', '', '-f', join(staged, 'key')], { env });
    for (const home of ['root', 'home/dev'])
      await cp(join(staged, 'key.pub'), join(root, home, '.ssh/authorized_keys'));
    await cp(process.execPath, join(root, 'usr/local/bin/node'), { dereference: true });
    for (const file of await readdir(join(root, 'boot')))
      if (/^(vmlinuz|initrd)/.test(file)) await cp(join(root, 'boot', file), join(staged, file.replace(/[-.].*/, '')));
    await execute(['mke2fs', '-q', '-t', 'ext4', '-d', root, join(staged, 'root.img'), '20G'], { env });
  });
}

/** `cached` are the paths within Petri's cache that the guest gets, since it can install nothing. */
export async function startGuest(cached: string[]): Promise<Guest> {
  const [{ env, firmware }, image, port] = await Promise.all([emulator(), guestImage(), freePort('127.0.0.1')]);
  const folder = await mkdtemp(join(tmpdir(), 'petri-vm-'));
  const copy = async (from: string, paths: string[], to: string) => {
    await mkdir(join(folder, to), { mode: 0o755 });
    await execute(['cp', '--archive', '--parents', ...paths, join(folder, to)], { env, cwd: from });
  };
  await copy(settings.cacheDir, cached, 'cache');
  await copy(
    packagePath(),
    ['package.json', 'bin', 'dist', 'assets', 'examples', 'node_modules', 'test/machines'],
    'petri',
  );
  await execute(['mke2fs', '-q', '-t', 'ext4', '-d', 'cache', 'cache.img', '12G'], { env, cwd: folder });

  const disk = (file: string) => ['-drive', `file=${file},format=raw,if=virtio,snapshot=on`];
  const args = [
    ['-accel', 'tcg,thread=multi,tb-size=1024', '-machine', 'q35', '-cpu', 'Westmere', '-smp', '2', '-m', '6G'],
    ['-nodefaults', '-no-reboot', '-display', 'none', '-serial', 'file:console.log', '-device', 'virtio-rng-pci'],
    ['-kernel', join(image, 'vmlinuz'), '-initrd', join(image, 'initrd')],
    ['-append', 'root=/dev/vda rw console=ttyS0 quiet mitigations=off'],
    [...firmware, ...disk(join(image, 'root.img')), ...disk('cache.img')],
    ['-virtfs', 'local,path=petri,mount_tag=petri,security_model=none,readonly=on'],
    // `restrict` keeps every packet of the guest in.
    [
      '-netdev',
      `user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:${port}-:22`,
      '-device',
      'virtio-net-pci,netdev=net,romfile=',
    ],
  ].flat();
  const qemu = spawn('setpriv', ['--pdeathsig', 'KILL', 'qemu-system-x86_64', ...args], {
    cwd: folder,
    env: { ...env, TMPDIR: folder },
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  const exited = once(qemu, 'exit');
  const options = ['StrictHostKeyChecking=no', 'UserKnownHostsFile=/dev/null', 'BatchMode=yes', 'ConnectTimeout=60'];
  const ssh = [
    '-F',
    'none',
    '-q',
    '-i',
    join(image, 'key'),
    '-p',
    String(port),
    ...options.flatMap((each) => ['-o', each]),
  ];
  const guest: Guest = {
    async run(user, command) {
      const child = spawn('ssh', [...ssh, `${user}@127.0.0.1`, command], { stdio: ['ignore', 'pipe', 'inherit'] });
      let output = '';
      child.stdout.on('data', (chunk) => (output += chunk));
      const [code] = await once(child, 'close');
      if (code !== 0) throw new Error(`${command} exited with ${code}:\n${output}`);
      return output;
    },
    async stop() {
      qemu.kill();
      await exited;
      await rm(folder, { recursive: true, force: true });
    },
  };
  const died = exited.then(() => Promise.reject(new Error('QEMU has ended')));
  const booted = until('the guest', async () => (await guest.run('root', 'true')) === '', {
    timeoutMs: 600_000,
    everyMs: 2000,
  });
  await Promise.race([booted, died]).catch(async (error) => (await guest.stop(), Promise.reject(error)));
  return guest;
}
