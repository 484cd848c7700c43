import assert from 'node:assert/strict';
import { isTrue } from '../../../src/api/conditions.ts';
import { ttlOf } from '../../../src/api/experiment/experiment.ts';
import { finalizer, labels } from '../../../src/api/names.ts';
import type { KubeObject } from '../../../src/kube/objects.ts';
import type { Scene } from './scene.ts';

export function childrenOf({ hub, uid }: Scene) {
  return [...hub.objects.values()].filter(({ metadata }) => metadata.labels?.[labels.uid] === uid);
}

/** What must hold after every step, whoever took it. */
export function checkState(sim: Scene) {
  const { experiment, provider, hub } = sim;
  const status = experiment?.status;
  const round = status?.round ?? 1;
  if (status && round !== sim.round) {
    Object.assign(sim, { round, verdict: undefined, collected: false, workflowsMade: 0 });
    sim.succeeded.clear();
  }
  const repeats = provider.made.length - new Set(provider.made).size + Math.max(0, sim.workflowsMade - 1);
  assert.ok(repeats <= sim.excused, 'a second cluster or Workflow was made');
  for (const stranger of sim.foreign)
    assert.ok(hub.get(stranger.kind, stranger.metadata) === stranger, `the foreign ${stranger.kind} was touched`);

  if (!experiment?.metadata.finalizers?.includes(finalizer) || isTrue(status, 'CleanedUp')) {
    assert.ok(childrenOf(sim).length + provider.clusters.size === 0, 'a child outlived the finalizer or the receipt');
  }
  if (status?.verdict === 'passed')
    assert.ok(sim.succeeded.has(status.workflowStatus?.uid ?? '') && sim.collected, 'a false pass');
  if (status && sim.verdict) assert.ok(status.verdict === sim.verdict, 'the verdict changed');
  sim.verdict ??= status?.verdict;
}

/** What must hold of something that the operator is about to create. */
export function checkCreation(sim: Scene, { kind, metadata }: KubeObject) {
  const targets = sim.experiment?.spec.targets ?? [];
  const own = targets.find(({ name }) => name === metadata.labels?.[labels.target]);
  const needed =
    kind === 'Workflow' ? targets.map(({ name }) => name) : kind === 'Application' ? (own?.depends ?? []) : [];
  for (const name of needed) {
    const application = sim.hub
      .all('Application')
      .find((each) => each.metadata.labels?.[labels.target] === name && each.metadata.labels[labels.uid] === sim.uid);
    assert.ok(
      application && sim.healthy.has(application.metadata.name),
      `a ${kind} was made before "${name}" was healthy`,
    );
    const { syncPolicy } = application.spec as { syncPolicy: { automated?: object } };
    assert.ok(kind !== 'Workflow' || !syncPolicy.automated, 'the workflow started under self-heal');
  }
}

export function checkExpiry({ experiment, now }: Scene) {
  assert.ok(
    now >= Date.parse(experiment!.metadata.creationTimestamp) + ttlOf(experiment!.spec),
    'deleted before its TTL',
  );
}

export function checkClusterDeletion(sim: Scene, target: string) {
  const began = Date.parse(sim.experiment?.status?.timeline?.teardown ?? '');
  assert.ok(began <= sim.now, 'a cluster was deleted before status said teardown');
  const alive = [...sim.provider.clusters.values()].some(({ id, state }) => id.target === target && state === 'ready');
  const deployed = childrenOf(sim).some(
    ({ kind, metadata }) => kind === 'Application' && metadata.labels?.[labels.target] === target,
  );
  const harmful = alive && deployed && sim.provider.isLeaky;
  assert.ok(!harmful || sim.now - began >= 5 * 60_000, 'a cluster was deleted from under its Application');
}
