import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import type { StateFolder } from '../../src/lab/state.ts';

/** The pid of a program within one node of the test's own lab. Throws if it does not run there. */
export function programOnNode(state: StateFolder, slot: number, name: string): number {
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
