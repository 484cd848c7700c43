import { expect, test } from 'vitest';
import { type Machine, prerequisites } from './prerequisites.ts';
import { labSettings } from '../settings.ts';

const able: Machine = { platform: 'linux', uid: 0, proc: () => 'CapEff:\t000001ffffffffff\n' };

test.each<[string, Partial<Machine>, RegExp]>([
  ['macOS', { platform: 'darwin', uid: 501 }, /needs Linux, and this is darwin/],
  ['an ordinary user', { uid: 1000 }, /needs root.*sudo/],
  [
    "a container's root",
    { proc: () => 'CapEff:\t00000000a80425fb\n' },
    /CAP_NET_ADMIN and CAP_SYS_ADMIN.*--privileged/,
  ],
])('%s is told first what is missing, and what to do', (_, machine, message) => {
  expect(prerequisites(labSettings(process.env), { ...able, ...machine })[0]).toMatch(message);
});
