// Argo's controllers need their kinds to exist, not their schemas, which are megabytes and slow the hub's start.
import type { KubeObject } from '../../../kube/objects.ts';

type Options = { shortNames?: string[]; status?: boolean; columns?: Record<string, string> };

function definition(kind: string, { shortNames, status, columns }: Options = {}): KubeObject {
  const plural = `${kind.toLowerCase()}s`;
  const additionalPrinterColumns =
    columns && Object.entries(columns).map(([name, jsonPath]) => ({ name, jsonPath, type: 'string' }));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.argoproj.io` },
    spec: {
      group: 'argoproj.io',
      scope: kind.startsWith('Cluster') ? 'Cluster' : 'Namespaced',
      names: { kind, plural, shortNames },
      versions: [
        {
          name: 'v1alpha1',
          served: true,
          storage: true,
          subresources: status ? { status: {} } : {},
          additionalPrinterColumns,
          schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        },
      ],
    },
  };
}

export const argoCdCrds: KubeObject[] = [
  definition('Application', {
    shortNames: ['app', 'apps'],
    columns: { Sync: '.status.sync.status', Health: '.status.health.status' },
  }),
  definition('AppProject'),
];

export const argoWorkflowsCrds: KubeObject[] = [
  definition('Workflow', { shortNames: ['wf'], columns: { Status: '.status.phase', Message: '.status.message' } }),
  definition('WorkflowTemplate'),
  definition('ClusterWorkflowTemplate'),
  definition('CronWorkflow'),
  definition('WorkflowTaskResult'),
  definition('WorkflowTaskSet', { status: true }),
  definition('WorkflowArtifactGCTask', { status: true }),
  definition('WorkflowEventBinding'),
];
