// A real API server with Petri's CRDs, stand-ins for Argo, and a provider that the test controls.
import { operatorConfig, type OperatorConfigInput } from '../../src/api/config/config.ts';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { labels } from '../../src/api/names.ts';
import { experiments } from '../../src/api/resources.ts';
import { type KubeObject, resource } from '../../src/kube/objects.ts';
import { waitFor } from '../../src/kube/watch.ts';
import { isFinished } from '../../src/lifecycle/owned.ts';
import { childResources } from '../../src/operator/experiment/children.ts';
import { hubManifests } from '../../src/operator/installation.ts';
import { Operator, type OperatorOptions } from '../../src/operator/operator.ts';
import { startApiServer } from './api-server.ts';
import { argoCrds } from './argo-crds.ts';
import { startStandIns } from './argo-stand-ins.ts';
import { emptyClusterUrl } from './empty-cluster.ts';
import { manifestOf } from './experiments.ts';
import { FakeProvider } from './fake-provider.ts';
import { silentLog } from './silent-log.ts';

export type TestHub = Awaited<ReturnType<typeof startTestHub>>;

export const openConfig = {
  policy: { hubTargetNamespaces: ['*'] },
  hub: { address: 'hub.invalid' },
  images: { local: true },
} satisfies OperatorConfigInput;

export async function startTestHub() {
  const isCrd = ({ kind }: KubeObject) => kind === 'CustomResourceDefinition';
  const server = await startApiServer({ crds: [...argoCrds, ...hubManifests().filter(isCrd)] });
  const { kube } = server;
  const homes = ['argocd', 'petri-system', 'team'].map((name) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name },
  }));
  await Promise.all([...homes, ...hubManifests().filter((each) => !isCrd(each))].map((object) => kube.create(object)));
  const standIns = await startStandIns(kube);
  const provider = new FakeProvider();
  provider.reachedAt = await emptyClusterUrl();

  /** Resolves with the Experiment once `done` holds, or with undefined once it is gone. */
  async function until({ metadata: { name, namespace } }: Experiment, done: (latest: Experiment) => unknown) {
    let last: Experiment | undefined;
    const found = await waitFor(
      kube,
      experiments,
      { name, namespace, signal: AbortSignal.timeout(60_000) },
      (latest) => (!(last = latest) || done(last) ? { latest } : undefined),
    ).catch(() => {
      throw new Error(`${name} never got there: ${JSON.stringify(last?.status, null, 2)}`);
    });
    return found.latest;
  }

  return {
    server,
    kube,
    standIns,
    provider,
    until,
    closed: async (experiment: Experiment) => (await until(experiment, isFinished))!,
    gone: (experiment: Experiment) => until(experiment, () => false),
    create: (name: string, spec: object = {}, namespace = 'default') =>
      kube.create(manifestOf(name, spec, namespace)) as Promise<Experiment>,

    async operator(config: OperatorConfigInput = {}, options: Partial<OperatorOptions> = {}) {
      const operator = new Operator({
        connection: server.credentials,
        config: operatorConfig.parse({ ...openConfig, ...config }),
        log: silentLog,
        providers: () => ({ local: provider }),
        watch: { backoffMs: { first: 50, longest: 500 } },
        ...options,
      });
      await operator.start();
      return operator;
    },

    /** What a live read finds of this run's, as `Kind name`. */
    async remains({ metadata: { uid } }: Experiment) {
      const lists = await Promise.all(
        childResources.map((kind) => kube.list(kind, { labelSelector: `${labels.uid}=${uid}` })),
      );
      const clusters = [...provider.clusters]
        .filter(([, { id }]) => id.owner.uid === uid)
        .map(([name]) => `Cluster ${name}`);
      return [...lists.flat().map(({ kind, metadata }) => `${kind} ${metadata.name}`), ...clusters];
    },

    events: ({ metadata: { namespace, uid } }: Experiment) =>
      kube.list(resource('v1', 'Event'), { namespace, fieldSelector: `involvedObject.uid=${uid}` }),

    async stop() {
      await standIns.stop();
      await server.stop();
    },
  };
}
