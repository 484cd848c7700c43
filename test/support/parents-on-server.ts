// The Comparison and Schedule controllers on a real API server. A script plays the Experiment operator.
import { localDefaults } from '../../src/api/config.ts';
import type { Experiment } from '../../src/api/experiment.ts';
import { experiments } from '../../src/api/resources.ts';
import type { Kube } from '../../src/kube/client.ts';
import { keyOf, type KubeObject, refOf } from '../../src/kube/objects.ts';
import { comparisonController } from '../../src/operator/comparison.ts';
import { hubLookup } from '../../src/operator/lookup.ts';
import type { Parent, ParentContext } from '../../src/operator/parent.ts';
import { scheduleController } from '../../src/operator/schedule.ts';
import { Cache } from '../../src/runtime/cache.ts';
import { Controller } from '../../src/runtime/controller.ts';
import { silentLog as log } from '../../src/runtime/log.ts';
import { nextStep, type Script } from './scripted-experiment.ts';

export type Parents = { stop(): Promise<void> };

/** An Experiment for which `script` gives nothing stays as it is. */
export async function startParents(
  hub: Kube,
  script: (child: Experiment) => Script | undefined,
  now = Date.now,
): Promise<Parents> {
  const stopping = new AbortController();
  const ownerOf = ({ metadata }: KubeObject) => metadata.ownerReferences?.[0];
  const children = new Cache<Experiment>(experiments, { index: (child) => ownerOf(child)?.uid });
  const lookup = (namespace: string) => hubLookup(hub, namespace);
  const context: ParentContext = { hub, config: localDefaults(), log, now, lookup, experiments: children };

  function control<T extends KubeObject>({ cache, reconcile }: Parent<T>) {
    const controller = new Controller({ name: cache.resource.kind, log, reconcile });
    cache.onChange(({ metadata }) => controller.enqueue(keyOf(metadata)));
    children.onChange((child) => controller.enqueue(keyOf({ ...child.metadata, name: ownerOf(child)?.name ?? '' })));
    return { controller, filled: cache.start(hub, log, { signal: stopping.signal }) };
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
  const parents = [control(comparisonController(context)), control(scheduleController(context))];
  await Promise.all([children.start(hub, log, { signal: stopping.signal }), ...parents.map(({ filled }) => filled)]);
  const controllers = [player, ...parents.map(({ controller }) => controller)];
  for (const controller of controllers) controller.start();
  return {
    async stop() {
      stopping.abort();
      await Promise.all(controllers.map((controller) => controller.stop()));
    },
  };
}
