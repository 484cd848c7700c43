// Argo CD, Argo Workflows and MinIO on a cluster, installed with kubectl.
import { renderClusterSecret } from '../../src/delivery/cluster-secret.ts';
import type { KubeObject } from '../../src/kube/objects.ts';
import { argoexecImage } from '../../src/local-hub/images/names.ts';
import { argoCdObjects, startApplicationController, startRepoServer } from '../../src/local-hub/lab/addons/argo-cd.ts';
import { argoCdCrds, argoWorkflowsCrds } from '../../src/local-hub/lab/addons/argo-crds.ts';
import {
  enrolWorkflowController,
  workflowsNamespace,
  workflowsObjects,
} from '../../src/local-hub/lab/addons/argo-workflows.ts';
import { startStore, storeOn } from '../../src/local-hub/lab/addons/store.ts';
import { binding } from '../../src/providers/inside.ts';
import type { HandMade } from './cluster.ts';
import { workflowController } from './settings.ts';

export const workflowAccount = 'load';

export async function installArgoCd(hub: HandMade, target: HandMade): Promise<void> {
  const namespace = 'argocd';
  await createWithKinds(hub, argoCdCrds, namespace, [
    ...argoCdObjects(namespace),
    {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { name: 'by-hand', namespace },
      spec: { sourceRepos: ['*'], destinations: [{ name: 'app', namespace: '*' }] },
    },
    renderClusterSecret({ metadata: { name: 'app', namespace }, credentials: target.keys.admin }),
  ]);
  await startRepoServer(hub, {});
  await startApplicationController(hub, namespace);
}

export async function installWorkflows(hub: HandMade): Promise<void> {
  const namespace = workflowsNamespace;
  const secret = await startStore(hub, namespace);
  const { endpoint, bucket } = storeOn(hub.facts.address);
  const key = (name: string): object => ({ name: secret.metadata.name, key: name });
  const s3 = {
    endpoint: new URL(endpoint).host,
    bucket,
    insecure: true,
    accessKeySecret: key('accessKey'),
    secretKeySecret: key('secretKey'),
  };
  const metadata = { name: workflowAccount, namespace };
  await createWithKinds(hub, argoWorkflowsCrds, namespace, [
    ...workflowsObjects(),
    secret,
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    binding({ name: workflowAccount }, 'cluster-admin', metadata),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'artifact-repositories', namespace },
      data: { store: JSON.stringify({ archiveLogs: true, s3 }) },
    },
  ]);
  await enrolWorkflowController(hub);
  hub.sandbox.start(workflowController(argoexecImage));
}

async function createWithKinds(hub: HandMade, crds: KubeObject[], name: string, objects: KubeObject[]): Promise<void> {
  await hub.kubectl('create -f -', crds);
  await hub.kubectl('wait --for=condition=Established -f -', crds);
  await hub.kubectl('create -f -', [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, ...objects]);
}
