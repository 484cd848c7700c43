import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { expect, vi } from 'vitest';
import { Kube } from '../../src/kube/client.ts';
import { readText } from '../../src/kube/transport.ts';
import type { LabFolder } from '../../src/local-hub/lab/folder.ts';

/** The pid of a program within one node of the test's own lab. Throws if it does not run there. */
export function programOnNode(state: LabFolder, slot: number, name: string): number {
  const node = readlinkSync(`/proc/${state.cluster(slot).read()?.init?.pid}/ns/pid`);
  const pid = readdirSync('/proc').find((entry) => {
    try {
      return (
        readlinkSync(`/proc/${entry}/ns/pid`) === node && readFileSync(`/proc/${entry}/comm`, 'utf8') === `${name}\n`
      );
    } catch {
      return false;
    }
  });
  if (!pid) throw new Error(`${name} does not run on node ${slot}`);
  return Number(pid);
}

export const patiently = { timeout: 120_000, interval: 50 };

export async function runPod(kube: Kube, name: string, script: string): Promise<string> {
  const ref = { namespace: 'default', name };
  const containers = [{ name, image: 'petri.local/busybox', command: ['sh', '-c', `${script}\necho done; sleep 600`] }];
  await kube.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { ...ref, labels: { app: name } },
    spec: { containers },
  });
  return vi.waitFor(async () => {
    const log = await readText(await kube.transport.open({ path: `/api/v1/namespaces/default/pods/${name}/log` }));
    expect(log).toContain('done');
    return log;
  }, patiently);
}
