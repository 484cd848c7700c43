// The Comparison and Schedule controllers on a real API server. A script plays the Experiment operator.
import { localDefaults } from '../../src/api/config/config.ts';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { experiments } from '../../src/api/resources.ts';
import type { Kube } from '../../src/kube/client.ts';
import { keyOf, refOf } from '../../src/kube/objects.ts';
import { createCaches, onChangeOfKindOrOwned, type StoredObject } from '../../src/operator/caches.ts';
import { comparisonKind } from '../../src/operator/comparison/kind.ts';
import type { ComparisonStore } from '../../src/operator/comparison/store.ts';
import type { ReconcilerContext } from '../../src/operator/context.ts';
import { hubLookup } from '../../src/operator/lookup.ts';
import { Reconciler } from '../../src/operator/reconciler.ts';
import { recordEvent } from '../../src/operator/record-event.ts';
import { scheduleKind } from '../../src/operator/schedule/kind.ts';
import { Cache } from '../../src/runtime/cache.ts';
import { Controller, type Outcome } from '../../src/runtime/controller.ts';
import { nextStep, type Script } from './scripted-experiment.ts';
import { silentLog as log } from './silent-log.ts';

export type Owners = { stop(): Promise<void> };

/** An Experiment for which `script` gives nothing stays as it is. */
export async function startOwners(
  hub: Kube,
  script: (child: Experiment) => Script | undefined,
  now = Date.now,
  store?: ComparisonStore,
): Promise<Owners> {
  const stopping = new AbortController();
  const caches = createCaches();
  const children = caches.experiments;
  const context: ReconcilerContext = {
    ...caches,
    hub,
    config: localDefaults(),
    now,
    assertLeading() {},
    lookup: (namespace) => hubLookup(hub, namespace),
    recordEvent: (object, event) => recordEvent(hub, log, object, event),
  };

  function control(reconciler: { kind: { cache: Cache<StoredObject> }; reconcile(key: string): Promise<Outcome> }) {
    const { cache } = reconciler.kind;
    const controller = new Controller({
      name: cache.resource.kind,
      log,
      reconcile: (key) => reconciler.reconcile(key),
    });
    onChangeOfKindOrOwned(caches, cache, (key) => controller.enqueue(key));
    return controller;
  }

  const player = new Controller({
    name: 'script',
    log,
    async reconcile(key) {
      const child = children.get(refOf(key));
      const scripted = child && script(child);
      const step = scripted && nextStep(child, scripted, now());
      if (step) {
        const patch = { ...step, metadata: { ...step.metadata, resourceVersion: child.metadata.resourceVersion } };
        await hub.patch(experiments, child.metadata, patch, step.status && 'status');
      }
      return { kind: 'done' };
    },
  });
  children.onChange(({ metadata }) => player.enqueue(keyOf(metadata)));
  const owners = [
    new Reconciler(context, comparisonKind(context, store)),
    new Reconciler(context, scheduleKind(context)),
  ];
  const controllers = [player, ...owners.map((each) => control(each as never))];
  await Promise.all(Object.values(caches).map((cache) => cache.start(hub, log, { signal: stopping.signal })));
  for (const controller of controllers) controller.start();
  return {
    async stop() {
      stopping.abort();
      await Promise.all(controllers.map((controller) => controller.stop()));
    },
  };
}
