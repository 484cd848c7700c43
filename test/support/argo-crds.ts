import type { KubeObject } from '../../src/kube/objects.ts';
import { argoCdCrds, argoWorkflowsCrds } from '../../src/local-hub/lab/addons/argo-crds.ts';

export const argoCrds: KubeObject[] = [...argoCdCrds, ...argoWorkflowsCrds];
