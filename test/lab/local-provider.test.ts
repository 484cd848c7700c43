import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, vi } from 'vitest';
import { LabFolder } from '../../src/local-hub/lab/folder.ts';
import { Lab } from '../../src/local-hub/lab/lab.ts';
import { removeLab } from '../../src/local-hub/lab/removal.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import type { ClusterId, Provider } from '../../src/providers/provider.ts';
import { hostState } from '../support/host-state.ts';
import { programOnNode } from '../support/lab-programs.ts';
import { providerContract } from '../support/provider-contract.ts';

const settings = labSettings({ ...process.env, PETRI_HOME: mkdtempSync(join(tmpdir(), 'petri-provider-')) });
const state = new LabFolder(settings.stateDir);
const slots = new Map<string, number>();
let lab: Lab;
let provider: Provider;

/** Remembered, so that a cluster can be looked for after its record has gone. */
function slotOf({ owner }: ClusterId): number | undefined {
  const slot = state.slots().find((candidate) => state.cluster(candidate).read()?.id?.owner.uid === owner.uid);
  if (slot) slots.set(owner.uid, slot);
  return slots.get(owner.uid);
}

async function signalEtcd(id: ClusterId, signal: NodeJS.Signals) {
  process.kill(
    await vi.waitFor(() => programOnNode(state, slotOf(id)!, 'etcd'), { timeout: 60_000, interval: 10 }),
    signal,
  );
}

beforeAll(async () => {
  const operator = { busy: () => false, onChange() {}, async stop() {} };
  const events = { log() {}, progress() {}, failed: console.error };
  lab = new Lab(settings, state, { manifests: [], startOperator: async () => operator }, events);
  ({ provider } = await lab.hubCreated);
});

afterAll(async () => {
  expect((await lab.halt().then(() => removeLab(settings, state))).leftovers).toEqual([]);
  rmSync(state.root, { recursive: true });
});

providerContract('local', () => ({
  provider,
  cluster: { type: 'local' },
  async breaking(request, create) {
    await create();
    await signalEtcd(request, 'SIGKILL');
    return 'etcd was killed by SIGKILL';
  },
  async stalling(request, create) {
    await create();
    await signalEtcd(request, 'SIGSTOP');
  },
  async remains(request) {
    const slot = slotOf(request);
    if (!slot) return [];
    const cgroups = (await hostState()).cgroups.filter((path) => path.endsWith(`/petri-${state.id}-${slot}`));
    return [...[state.clusterFolder(slot), state.cluster(slot).path].filter(existsSync), ...cgroups];
  },
}));
