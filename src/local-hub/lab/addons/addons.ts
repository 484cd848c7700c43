// Starts an add-on in a lab cluster when the first object that needs it appears. The add-on then lasts as the cluster does.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject, Resource } from '../../../kube/objects.ts';
import { watch } from '../../../kube/watch.ts';
import { addonAnnotation, type AddonName, type AddonStatus, nodes } from '../../../providers/features/addons.ts';
import { autoscalers, usesResourceMetrics } from '../../../providers/features/autoscalers.ts';
import { networkPolicies } from '../../../providers/isolation.ts';
import { messageOf } from '../../../system/errors.ts';
import { until } from '../../../system/wait.ts';
import type { AddonContext } from './context.ts';
import { hasMetricsApi, startMetricsServer } from './metrics-server.ts';
import { startPolicyEnforcer } from './network-policies.ts';

type Addon<T extends KubeObject> = {
  name: AddonName;
  neededBy: Resource<T>;
  isNeededBy?: (object: T) => boolean;
  /** Whether the run has brought a program of its own for the job. */
  isProvided?: (context: AddonContext) => Promise<boolean>;
  /** Resolves once the add-on is in force. */
  start: (context: AddonContext, program: string) => Promise<void>;
};

const retryMs = 10_000;

/** Resolves after the signal has fired, once nothing more is written to the cluster's folder. Never rejects. */
export async function runAddons(context: AddonContext): Promise<void> {
  await Promise.allSettled([
    runOnDemand(context, {
      name: 'metrics-server',
      neededBy: autoscalers,
      isNeededBy: usesResourceMetrics,
      isProvided: hasMetricsApi,
      start: startMetricsServer,
    }),
    runOnDemand(context, { name: 'kube-network-policies', neededBy: networkPolicies, start: startPolicyEnforcer }),
  ]);
}

async function runOnDemand<T extends KubeObject>(context: AddonContext, addon: Addon<T>): Promise<void> {
  const { node, builds, signal, log } = context;
  const report = (status: AddonStatus): Promise<void> => reportOnNode(context, addon.name, status);
  // A failed build is tried again while something needs the add-on: the cause may be a download, and a hub may be kept.
  for (;;) {
    await untilNeeded(context, addon);
    let build: AddonStatus['build'];
    try {
      if (await addon.isProvided?.(context)) {
        await report({ state: 'running' });
      } else {
        if (!builds.isBuilt(addon.name)) {
          build = { startedAt: Date.now() };
          await report({ state: 'building', build });
        }
        const program = await unlessAborted(builds.program(addon.name), signal);
        build &&= { ...build, endedAt: Date.now() };
        if (build) await report({ state: 'starting', build });
        await addon.start(context, program);
        await report({ state: 'running', build });
        return log(`${addon.name} runs on ${node.facts.name}`);
      }
    } catch (error) {
      signal.throwIfAborted();
      log(`${addon.name} failed on ${node.facts.name}: ${messageOf(error)}`);
      await report({ state: 'failed', message: messageOf(error).slice(0, 1000) });
      if (builds.isBuilt(addon.name)) return;
    }
    await sleep(retryMs, undefined, { signal });
  }
}

async function untilNeeded<T extends KubeObject>({ node, signal }: AddonContext, addon: Addon<T>): Promise<void> {
  const found = new AbortController();
  await watch(node.kube, addon.neededBy, { signal: AbortSignal.any([signal, found.signal]) }, (event) => {
    if (event.type === 'changed' && (addon.isNeededBy?.(event.object) ?? true)) found.abort();
  });
  signal.throwIfAborted();
}

function reportOnNode({ node, signal }: AddonContext, name: AddonName, status: AddonStatus): Promise<void> {
  const patch = { metadata: { annotations: { [addonAnnotation(name)]: JSON.stringify(status) } } };
  const patched = async (): Promise<boolean> => Boolean(await node.kube.patch(nodes, { name: node.facts.name }, patch));
  return until(`the status of ${name} to be written`, patched, { signal, everyMs: 250 });
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  const aborted = signal.aborted ? Promise.resolve() : once(signal, 'abort');
  return Promise.race([aborted.then(() => Promise.reject(signal.reason)), work]);
}
