import type { KubeObject } from '../../../kube/objects.ts';

const apiGroup = 'rbac.authorization.k8s.io';

export function clusterRole(
  name: string,
  rules: { apiGroups: string[]; resources: string[]; verbs: string[] }[],
): KubeObject {
  return { apiVersion: `${apiGroup}/v1`, kind: 'ClusterRole', metadata: { name }, rules };
}

/** Gives a ClusterRole to the holder of a certificate. */
export function grant(user: string, role: string): KubeObject {
  return {
    apiVersion: `${apiGroup}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: `petri-lab-${user}` },
    roleRef: { apiGroup, kind: 'ClusterRole', name: role },
    subjects: [{ apiGroup, kind: 'User', name: user }],
  };
}
