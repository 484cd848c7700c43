import { crdOf } from '../api/crd.ts';
import { kinds } from '../api/kinds.ts';
import type { KubeObject } from '../kube/objects.ts';
import { workflowClusterRole } from '../workflows/render.ts';

/** What a hub needs, beside Argo, before an operator can run on it. */
export function hubManifests(): KubeObject[] {
  return [...kinds.map(crdOf), workflowClusterRole()];
}
