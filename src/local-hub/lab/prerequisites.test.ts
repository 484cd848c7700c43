import { expect, test } from 'vitest';
import { labSettings } from '../settings.ts';
import { type Machine, prerequisites } from './prerequisites.ts';

const delegated = '/sys/fs/cgroup/user.slice/user-1000.slice/user@1000.service/cgroup.controllers';
const laptop: Record<string, string | undefined> = {
  '/proc/self/status': 'CapEff:\t000001ffffffffff\n',
  '/proc/sys/kernel/osrelease': '6.1.0-37-amd64\n',
  '/sys/fs/cgroup/cgroup.controllers': '',
  '/etc/subuid': 'other:100000:65536\ndev:165536:65536\n',
  '/etc/subgid': '1000:165536:65536\n',
  '/run/user/1000/systemd/private': '',
  [delegated]: 'cpu memory pids\n',
};

function problemsWith(changes: typeof laptop, more: Partial<Machine> = {}) {
  const files = { ...laptop, ...changes };
  const machine = { platform: 'linux', uid: 1000, user: 'dev', has: () => true, ...more };
  return prerequisites(labSettings({}), {
    ...machine,
    read: (path) => files[path],
    exists: (path) => files[path] !== undefined,
  });
}

test('a stock laptop lacks nothing, for root or for its user', () => {
  expect([problemsWith({}), problemsWith({}, { uid: 0 })]).toEqual([[], []]);
});

test.each<[string, typeof laptop, Partial<Machine>, RegExp]>([
  ['macOS', {}, { platform: 'darwin' }, /needs Linux, and this is darwin/],
  [
    "a container's root",
    { '/proc/self/status': 'CapEff:\t00000000a80425fb\n' },
    { uid: 0 },
    /CAP_NET_ADMIN and CAP_SYS_ADMIN.*--privileged/,
  ],
  ['cgroup v1', { '/sys/fs/cgroup/cgroup.controllers': undefined }, {}, /unified_cgroup_hierarchy=1.*sudo/],
  ['an old kernel', { '/proc/sys/kernel/osrelease': '5.10.0-9\n' }, {}, /Linux 5.11/],
  [
    'Ubuntu 24.04',
    { '/proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n' },
    {},
    /sysctl kernel.apparmor_restrict_unprivileged_userns=0/,
  ],
  ['no namespaces', { '/proc/sys/user/max_user_namespaces': '0\n' }, {}, /sysctl user.max_user_namespaces=15000/],
  ['no newuidmap', {}, { has: (program) => program !== 'newuidmap' }, /uidmap or shadow-utils/],
  ["another's ids", { '/etc/subuid': 'developer:100000:65536\n' }, {}, /usermod --add-subuids .* dev\./],
  ['no session', { '/run/user/1000/systemd/private': undefined }, {}, /enable-linger dev/],
  ['no CPU controller', { [delegated]: 'cpuset memory pids\n' }, {}, /controller cpu: set Delegate=/],
])('%s: the one thing that is missing is named, with what to do', (_, files, machine, message) => {
  expect(problemsWith(files, machine)).toEqual([expect.stringMatching(message)]);
});
