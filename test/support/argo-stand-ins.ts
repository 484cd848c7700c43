// Plays Argo CD, Argo Workflows and the namespace controller on a bare API server. Each answers at once.
import { labels } from '../../src/api/names.ts';
import { applications, refreshAnnotation } from '../../src/delivery/application.ts';
import type { Kube } from '../../src/kube/client.ts';
import { keyOf, type KubeObject, namespaces, pathOf, refOf, type Resource, secrets } from '../../src/kube/objects.ts';
import { Cache } from '../../src/runtime/cache.ts';
import { Controller } from '../../src/runtime/controller.ts';
import { workflows } from '../../src/workflows/workflow.ts';
import { syncedStatus } from './experiments.ts';
import { silentLog } from './silent-log.ts';

/** What the stand-ins leave undone for an experiment, so that a test can do it by hand, or never. */
export type Duty = 'sync' | 'undeploy' | 'run' | 'stop' | 'finalize';

export type StandIns = {
  withhold(experiment: string, ...duties: Duty[]): void;
  resume(experiment: string): void;
  stop(): Promise<void>;
};

export async function startStandIns(kube: Kube): Promise<StandIns> {
  const stopping = new AbortController();
  const withheld = new Map<string, Duty[]>();
  const does = ({ metadata }: KubeObject, duty: Duty) =>
    !withheld.get(metadata.labels?.[labels.experiment] ?? '')?.includes(duty);
  const players: { cache: Cache<KubeObject>; controller: Controller }[] = [];

  async function play(kind: Resource, act: (object: KubeObject) => Promise<KubeObject | undefined>) {
    const cache = new Cache(kind, { labelSelector: labels.role });
    const controller = new Controller({
      name: kind.kind,
      log: silentLog,
      async reconcile(key) {
        const object = cache.get(refOf(key));
        const written = object && (await act(object));
        if (written) cache.remember(written);
        return { kind: 'done' };
      },
    });
    cache.onChange(({ metadata }) => controller.enqueue(keyOf(metadata)));
    players.push({ cache, controller });
    await cache.start(kube, silentLog, { signal: stopping.signal, backoffMs: { first: 50, longest: 300 } });
    controller.start();
  }

  await Promise.all([
    play(applications, async (app) => {
      const { metadata, spec, status } = app;
      if (metadata.annotations?.[refreshAnnotation])
        return kube.patch(applications, metadata, { metadata: { annotations: { [refreshAnnotation]: null } } });
      if (!metadata.deletionTimestamp)
        return !status && does(app, 'sync')
          ? kube.patch(applications, metadata, { status: syncedStatus(spec) })
          : undefined;
      return metadata.finalizers?.length && does(app, 'undeploy')
        ? kube.patch(applications, metadata, { metadata: { finalizers: null } })
        : undefined;
    }),
    play(workflows, async (workflow) => {
      const { metadata, spec, status } = workflow as KubeObject & {
        spec: { shutdown?: string };
        status?: { phase?: string };
      };
      if (status?.phase && status.phase !== 'Running') return undefined;
      const phase =
        spec.shutdown && does(workflow, 'stop') ? 'Failed' : does(workflow, 'run') ? 'Succeeded' : 'Running';
      return phase === status?.phase ? undefined : kube.patch(workflows, metadata, { status: { phase } });
    }),
    play(namespaces, async (namespace) => {
      const { metadata, spec } = namespace as KubeObject & { spec: { finalizers?: string[] } };
      if (!metadata.deletionTimestamp || !spec.finalizers?.length || !does(namespace, 'finalize')) return undefined;
      const empty = (kind: Resource) =>
        kube.transport.json({ method: 'DELETE', path: pathOf(kind, { namespace: metadata.name }) });
      await Promise.all([empty(workflows), empty(secrets)]);
      return kube.transport.json({
        method: 'PUT',
        path: `${pathOf(namespaces, metadata)}/finalize`,
        body: { ...namespace, spec: {} },
      });
    }),
  ]);

  return {
    withhold: (experiment, ...duties) => void withheld.set(experiment, duties),
    resume(experiment) {
      withheld.delete(experiment);
      for (const { cache, controller } of players)
        for (const { metadata } of cache.all()) controller.enqueue(keyOf(metadata));
    },
    async stop() {
      stopping.abort();
      await Promise.all(players.map(({ controller }) => controller.stop()));
    },
  };
}
