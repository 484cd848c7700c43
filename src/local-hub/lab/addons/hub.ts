// Makes a cluster the hub. Each program starts as soon as what it needs is there.
import { stringify } from 'yaml';
import { configMap, localDefaults, type OperatorConfig, operatorConfig } from '../../../api/config/config.ts';
import type { Credentials } from '../../../kube/kubeconfig.ts';
import type { KubeObject } from '../../../kube/objects.ts';
import { repoCredentialSecrets } from '../../credentials.ts';
import { install } from '../../install.ts';
import type { Cluster, LabContext } from '../cluster/cluster.ts';
import { argoCdObjects, startApplicationController, startRepoServer } from './argo-cd.ts';
import { argoCdCrds, argoWorkflowsCrds } from './argo-crds.ts';
import {
  enrolWorkflowController,
  startWorkflowController,
  workflowsNamespace,
  workflowsObjects,
} from './argo-workflows.ts';
import { reachStore, startStore, storeOn, storeReady } from './store.ts';

export type StartedHub = { config: OperatorConfig; admin: Credentials; operator: Credentials };

/** Resolves once Experiments can be created. */
export async function installAddons(
  context: LabContext,
  cluster: Cluster,
  manifests: KubeObject[],
): Promise<StartedHub> {
  const { address, signal } = cluster;
  const node = await cluster.started;
  const store = { ...storeOn(address), operatorEndpoint: await reachStore(node) };
  const config = operatorConfig.parse({ ...localDefaults(), hub: { address }, store });
  const { argocd } = config.namespaces;
  const storeSecret = await startStore(node, config.namespaces.operator);
  await startRepoServer(node, context.egress?.env ?? {});
  const operator = await node.keys.enrol('operator', { user: 'petri-operator', group: 'system:masters' });
  await enrolWorkflowController(node);
  const repositories = await repoCredentialSecrets(context.settings, argocd);

  await cluster.serving;
  const apply = (objects: KubeObject[]): Promise<void> => install(node.kube, objects, signal);
  const inNamespace = (name: string, objects: KubeObject[]): Promise<void> =>
    apply([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }]).then(() => apply(objects));
  const published = {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: configMap.name, namespace: config.namespaces.operator },
    data: { [configMap.key]: stringify(config, { compat: 'yaml-1.1' }) },
  };
  await Promise.all([
    inNamespace(config.namespaces.operator, [...manifests, published, storeSecret]),
    inNamespace(argocd, [...argoCdCrds, ...argoCdObjects(argocd), ...repositories]).then(() =>
      startApplicationController(node, argocd),
    ),
    inNamespace(workflowsNamespace, [...argoWorkflowsCrds, ...workflowsObjects()]),
    storeReady(store.operatorEndpoint, signal),
  ]);
  // It has nothing to do until the node runs pods.
  cluster.ready.then(
    () => startWorkflowController(node),
    () => undefined,
  );
  return { config, admin: node.connection, operator: { ...node.connection, cert: operator.cert, key: operator.key } };
}
