// One API server that plays both the hub and every cluster that the stand-ins hand over.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { operatorConfig } from '../../src/api/config/config.ts';
import { remoteProviders } from '../../src/providers/registry.ts';
import { Kube } from '../../src/kube/client.ts';
import { type Credentials, formatKubeconfig } from '../../src/kube/kubeconfig.ts';
import { startApiServer } from './api-server.ts';
import { argoCrds } from './argo-crds.ts';
import { installChart } from './chart.ts';
import { StandInControllers, uidOf } from './stand-ins/controllers.ts';
import { kinds, providerConfigs, providerCrds } from './stand-ins/crds.ts';
import { realKind, standInEngine } from './stand-ins/engine.ts';
import { adminToken, startGoogle } from './stand-ins/google.ts';
import { advertise, pretendNodes } from './stand-ins/nodes.ts';

export const gke = { project: 'demo', nodeServiceAccount: 'nodes@demo.iam.gserviceaccount.com' };

export const composite = {
  defaults: { machineType: 'small' },
  objects: [
    {
      ...kinds.composite,
      spec: { nodes: '${nodeCount}', size: '${machineType}', tags: '${labels}' },
      ready: { condition: 'Ready' },
      failed: { field: 'status.phase', equals: 'Broken' },
    },
    { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', data: { of: '${name}' } },
  ],
  kubeconfig: { secret: '${name}-admin', key: 'admin' },
};

export const configured = {
  gke,
  talos: {
    variables: { project: 'demo', image: 'projects/demo/global/images/talos', serviceAccount: gke.nodeServiceAccount },
  },
  templates: { composite },
};

export type Bench = Awaited<ReturnType<typeof startBench>>;

export async function startBench() {
  const [kind, server] = await Promise.all([
    realKind(),
    startApiServer({ crds: [...providerCrds(), ...argoCrds], controllers: true }),
  ]);
  const { kube, credentials } = server;
  const folder = await mkdtemp(join(tmpdir(), 'petri-providers-'));
  const stopNodes = await pretendNodes(kube, ['control-1', 'control-2', 'control-3', 'worker']);
  const advertised = await advertise(kube);
  const token = await adminToken(kube);
  const google = await startGoogle(folder, () => token);
  const engines = {
    docker: await standInEngine(join(folder, 'docker'), 'docker', credentials),
    podman: await standInEngine(join(folder, 'podman'), 'podman', credentials),
  };
  const putKubeconfig = (name: string, text: Credentials | string) =>
    kube.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name, namespace: 'default' },
      data: { kubeconfig: btoa(typeof text === 'string' ? text : formatKubeconfig(name, text)) },
    });
  // The providers have no more rights on the hub than the chart gives the operator.
  await kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'argocd' } });
  const values = { replicas: 0, config: { policy: { hubTargetNamespaces: ['default'] }, providers: configured } };
  await installChart(server.kubeconfigPath, values, '--create-namespace', '--skip-crds');
  const hub = new Kube(await server.credentialsFor({ user: 'system:serviceaccount:petri-system:petri' }));
  await Promise.all([...providerConfigs.map((each) => kube.create(each)), putKubeconfig('staging', credentials)]);

  /** By an Experiment's UID: the error that its cluster fails with, or undefined for one that never comes up. */
  const troubles = new Map<string, Error | undefined>();
  const controllers = new StandInControllers(kube, {
    async provide(object) {
      const trouble = troubles.get(uidOf(object));
      if (trouble) throw trouble;
      return troubles.has(uidOf(object)) ? undefined : credentials;
    },
    destroy: async () => undefined,
  });

  return {
    ...server,
    hub,
    values,
    folder,
    advertised,
    google,
    engines,
    troubles,
    controllers,
    putKubeconfig,
    /** New ones at each call, as after a restart of the operator. */
    providers(providers: object = {}, engine: keyof typeof engines = 'docker') {
      const config = operatorConfig.parse({ serviceAccount: 'petri', providers: { ...configured, ...providers } });
      const host = {
        folder: join(folder, `kind-${engine}`),
        program: async () => kind,
        imageArchive: async (image: string) => join(folder, image.replace(/\W/g, '-')),
      };
      const env = engines[engine].env;
      return remoteProviders({ hub, config, env, kind: host }) as Required<ReturnType<typeof remoteProviders>>;
    },
    route: (given: Credentials): Credentials => ({ ...given, server: credentials.server }),
    async stop() {
      controllers.stop();
      hub.close();
      stopNodes();
      google.close();
      await server.stop();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
