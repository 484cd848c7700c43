// `npm run machines [CHECK...]`: the lab on a stock Debian with cgroup v2, in a virtual machine. It needs root.
import assert from 'node:assert/strict';
import { dirname, relative } from 'node:path';
import { ensureImage } from '../../src/local-hub/images/assemble.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureTools, labToolFolders } from '../../src/local-hub/tools/toolbox.ts';
import { ensureCondaPackages } from '../../src/local-hub/tools/conda.ts';
import { buildahPackages } from '../../src/local-hub/tools/pins.ts';
import { type Guest, startGuest } from './vm.ts';

/** All that a lab could leave on a machine. Each login's own cgroups are left out. */
const inventory = `
  ps -eo comm= | grep -E 'kube|etcd|containerd|argo|minio|redis|coredns|node|httpd|unshare|runc|buildah' | sort
  ip -oneline link | cut -d : -f 2; ip -4 route show table all
  findmnt --raw --noheadings --output TARGET | grep -v ^/run/user/ | sort
  find /sys/fs/cgroup -type d | grep -E 'petri|kubepods|run-.*scope' | sort
  ls -d /var/lib/containers /var/lib/kubelet /run/containers /root/.petri/petri-lab /home/dev/.petri/petri-lab 2>/dev/null
  ls -A /tmp /dev/shm | grep -v systemd-private
  true`;

async function passesCleanly(guest: Guest, user: 'root' | 'dev', command: string) {
  const before = await guest.run('root', inventory);
  assert.match(await guest.run(user, command), /: passed\n.*Nothing is left behind/s);
  assert.equal(await guest.run('root', inventory), before);
}

const hello = 'petri run --offline /petri/examples/hello-app';
const service = 'petri run --offline /petri/test/machines/service';

const checks: Record<string, (guest: Guest) => Promise<void>> = {
  async user(guest) {
    await guest.run('root', 'chown -R dev: /opt/cache');
    assert.match(await guest.run('dev', 'petri doctor'), /local lab +can run here/);
    await passesCleanly(guest, 'dev', hello);
  },
  async build(guest) {
    await guest.run('root', 'chown -R dev: /opt/cache && ! test -d /sys/module/br_netfilter');
    await passesCleanly(guest, 'dev', service);
  },
  root: (guest) => passesCleanly(guest, 'root', hello),
  async container(guest) {
    // The image is empty but for its links, and the guest's own programs are mounted into it.
    const image = `cd $(mktemp -d) && mkdir -p run tmp root var/lib var/log && for each in bin lib lib64 sbin; do ln -s usr/$each .; done && ln -s ../run var/run`;
    await guest.run('root', `systemctl start docker && ${image} && tar -c . | docker import - empty`);
    const mounts = [
      '/usr:/usr',
      '/etc/alternatives:/etc/alternatives',
      '/etc/apt:/etc/apt',
      '/var/lib/dpkg:/var/lib/dpkg',
      '/petri:/petri',
      '/opt/cache:/opt/cache',
      '/state',
    ];
    const flags = `--rm --privileged -e HOME=/state -e PETRI_CACHE=/opt/cache ${mounts.map((each) => `-v ${each}`).join(' ')}`;
    const script = 'petri up --offline && petri down && ! ls -d /sys/fs/cgroup/*/ 2>/dev/null';
    assert.match(await guest.run('root', `docker run ${flags} empty sh -c '${script}'`), /Removed\n +cluster hub/);
  },
};

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(checks);
assert.deepEqual(
  wanted.filter((name) => !checks[name]),
  [],
  `The checks are ${Object.keys(checks).join(', ')}.`,
);

const installer = { settings: labSettings({ ...process.env, PETRI_OFFLINE: '1' }), progress: console.error };
await ensureTools(installer.settings, installer.progress);
const { layers } = await ensureImage(installer, 'petri.local/k6');
const cached = [
  ...labToolFolders(installer.settings).filter((folder) => !/\/debian-/.test(folder)),
  await ensureCondaPackages(installer, 'buildah', buildahPackages),
  ...layers.slice(-1).map(({ file }) => file.replace('/layer.tar', '')),
];
const guest = await startGuest(cached.map((folder) => relative(installer.settings.cacheDir, folder)));
try {
  // Programs from conda-forge look for their libraries where they were installed.
  const { cacheDir } = installer.settings;
  await guest.run('root', `mkdir -p '${dirname(cacheDir)}' && chmod o+x /root && ln -s /opt/cache '${cacheDir}'`);
  // In the order above, since Docker loads br_netfilter.
  for (const name of Object.keys(checks).filter((each) => wanted.includes(each))) {
    const began = Date.now();
    const outcome = await checks[name]!(guest).then(
      () => 'holds',
      (error) => ((process.exitCode = 1), `FAILS: ${error.message}`),
    );
    console.log(`${name}, ${Math.round((Date.now() - began) / 1000)} s: ${outcome}`);
  }
} finally {
  await guest.stop();
}
