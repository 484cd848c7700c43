import { expect, test } from 'vitest';
import { folderWith } from '../../../../test/support/user-files.ts';
import { podCounters } from './pod-counters.ts';

test.each([
  [
    'v1',
    'Burstable',
    {
      'cpuacct/b/kubepods/burstable/podu/cpuacct.usage': '1500000000\n',
      'memory/b/kubepods/burstable/podu/memory.usage_in_bytes': '900\n',
      'memory/b/kubepods/burstable/podu/memory.stat': 'inactive_file 0\ntotal_inactive_file 200\n',
    },
  ],
  [
    'v2',
    'Guaranteed',
    {
      'cgroup.controllers': '',
      'b/kubepods/podu/cpu.stat': 'usage_usec 1500000\nuser_usec 7\n',
      'b/kubepods/podu/memory.current': '900\n',
      'b/kubepods/podu/memory.stat': 'active_file 5\ninactive_file 200\n',
    },
  ],
])("a pod's counters are read from cgroup %s, and another cluster's pod has none", (_, qosClass, files) => {
  const read = podCounters(() => ['a', 'b'], folderWith(files));
  expect([read('u', qosClass), read('other', qosClass)]).toEqual([{ cpu: 1.5, memory: 700 }, undefined]);
});
