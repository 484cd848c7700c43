// Reads a lab pod's cgroup. A kubelet gives only its last reading, which for an idle pod can be half a minute old.
import { existsSync, readFileSync } from 'node:fs';
import type { PodCounters } from '../../../kube/pods.ts';
import { unlessAbsent } from '../../../system/files.ts';
import { podCgroup } from './cgroups.ts';

/** `parents` gives the cgroup of each of the lab's clusters. */
export function podCounters(parents: () => string[], root = '/sys/fs/cgroup'): PodCounters {
  const read = (path: string, pattern = /^(\d+)/): number =>
    Number(pattern.exec(unlessAbsent(() => readFileSync(`${root}/${path}`, 'utf8')) ?? '')?.[1]);
  // The working set, as the kubelet defines it, leaves out the page cache that the kernel would drop first.
  const version2 = (cgroup: string): ReturnType<PodCounters> => ({
    cpu: read(`${cgroup}/cpu.stat`, /^usage_usec (\d+)/m) / 1e6,
    memory: read(`${cgroup}/memory.current`) - read(`${cgroup}/memory.stat`, /^inactive_file (\d+)/m),
  });
  const version1 = (cgroup: string): ReturnType<PodCounters> => ({
    cpu: read(`cpuacct/${cgroup}/cpuacct.usage`) / 1e9,
    memory:
      read(`memory/${cgroup}/memory.usage_in_bytes`) -
      read(`memory/${cgroup}/memory.stat`, /^total_inactive_file (\d+)/m),
  });
  const countersOf = existsSync(`${root}/cgroup.controllers`) ? version2 : version1;
  return (uid, qosClass) =>
    parents()
      .map((parent) => countersOf(podCgroup(parent, uid, qosClass)))
      .find((counters) => counters && Number.isFinite(counters.cpu + counters.memory));
}
