// Argo Workflows' controller, as a program on the hub's node. No Argo server runs.
import type { KubeObject } from '../../../kube/objects.ts';
import { argoexecImage } from '../../images/names.ts';
import { flags } from '../cluster/control-plane.ts';
import type { Node } from '../cluster/node.ts';
import { clusterRole, grant } from './rbac.ts';

export const workflowsNamespace = 'argo';

const user = 'workflow-controller';

export function workflowsObjects(): KubeObject[] {
  const read = ['get', 'list', 'watch'];
  const executor = { env: [{ name: 'RESOURCE_STATE_CHECK_INTERVAL', value: '500ms' }] };
  return [
    grant(user, 'petri-workflow-controller'),
    clusterRole('petri-workflow-controller', [
      { apiGroups: ['argoproj.io'], resources: ['*'], verbs: ['*'] },
      { apiGroups: ['policy'], resources: ['poddisruptionbudgets'], verbs: ['*'] },
      {
        apiGroups: [''],
        resources: [
          'pods',
          'pods/exec',
          'configmaps',
          'events',
          'persistentvolumeclaims',
          'persistentvolumeclaims/finalizers',
        ],
        verbs: ['*'],
      },
      { apiGroups: [''], resources: ['namespaces', 'serviceaccounts', 'secrets'], verbs: read },
    ]),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'workflow-controller-configmap', namespace: workflowsNamespace },
      data: { executor: JSON.stringify(executor) },
    },
  ];
}

export async function enrolWorkflowController({ keys }: Node): Promise<void> {
  await keys.enrol('workflows', { user }, workflowsNamespace);
}

export function startWorkflowController({ sandbox }: Node): void {
  sandbox.start({
    program: 'workflow-controller',
    args: flags({
      kubeconfig: 'workflows.kubeconfig',
      'executor-image': argoexecImage,
      'executor-image-pull-policy': 'IfNotPresent',
      qps: 200,
      burst: 400,
    }),
    env: {
      LEADER_ELECTION_DISABLE: 'true',
      // Both waits, 10 s after each event and 1 s after each write, guard against a stale cache. This version also
      // checks that its cache has its own last write. A value other than true or false means no wait and no write-back.
      DEFAULT_REQUEUE_TIME: '100ms',
      INFORMER_WRITE_BACK: 'never',
    },
  });
}
