import type { Parameter } from './template.ts';

/** What the workflow is told of a target. */
export type WorkflowTarget = {
  name: string;
  clusterName: string;
  endpoint: string;
  address: string;
  kubeconfigSecret: string;
  namespace: string;
};

/** The parameters that Petri gives every workflow. `target-*` repeat the first target's. */
export function givenParameters(experiment: string, targets: WorkflowTarget[]): Map<string, string> {
  const given = new Map([['experiment-name', experiment]]);
  const alias = targets.some(({ name }) => name === 'target') ? [] : targets.slice(0, 1);
  for (const target of [...targets, ...alias.map((first) => ({ ...first, name: 'target' }))]) {
    given.set(`${target.name}-name`, target.clusterName);
    given.set(`${target.name}-endpoint`, target.endpoint);
    given.set(`${target.name}-kubeconfig`, target.kubeconfigSecret);
    given.set(`${target.name}-address`, target.address);
    given.set(`${target.name}-namespace`, target.namespace);
  }
  return given;
}

export function givenNames(targets: { name: string }[]): string[] {
  const blank = { clusterName: '', endpoint: '', address: '', kubeconfigSecret: '', namespace: '' };
  const named = targets.map(({ name }) => ({ name, ...blank }));
  return [...givenParameters('', named).keys()];
}

/** The workflow's parameters: `values`, and those of `declared` that `values` leaves. */
export function withValues(declared: Parameter[], values: Map<string, string>): Parameter[] {
  const kept = declared.filter(({ name }) => !values.has(name));
  return [
    // Argo takes a workflow's parameter from `value` or `valueFrom` alone.
    ...kept.map((each) => (each.value === undefined && !each.valueFrom ? { ...each, value: each.default } : each)),
    ...[...values].map(([name, value]) => ({ name, value })),
  ];
}
