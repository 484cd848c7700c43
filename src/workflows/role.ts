// What a workflow's pods may do in their run's namespace.

export type Rule = { apiGroups: string[]; resources: string[]; verbs: string[] };

const read = ['get', 'list', 'watch'];
const manage = [...read, 'create', 'update', 'patch', 'delete'];

function rule(group: string, resources: string[], verbs: string[]): Rule {
  return { apiGroups: [group], resources, verbs };
}

/** None of these writes a Workflow, whose status is the verdict, or an account or a role. */
export const workflowRules: Rule[] = [
  rule('argoproj.io', ['workflowtaskresults'], ['create', 'patch']),
  // Argo's agent takes the `http` templates from a WorkflowTaskSet, and reports there.
  rule('argoproj.io', ['workflows', 'workflowtasksets'], read),
  rule('argoproj.io', ['workflowtasksets/status'], ['patch']),
  rule('', ['pods', 'services', 'configmaps', 'secrets', 'persistentvolumeclaims'], manage),
  rule('', ['pods/log', 'events', 'endpoints'], read),
  rule('', ['pods/exec', 'pods/portforward'], ['get', 'create']),
  rule('apps', ['deployments', 'statefulsets', 'daemonsets', 'replicasets'], manage),
  rule('apps', ['deployments/scale', 'statefulsets/scale'], ['get', 'update', 'patch']),
  rule('batch', ['jobs'], manage),
];

export function workflowMay(verb: string, apiVersion: string, kind: string): boolean {
  const group = apiVersion.includes('/') ? apiVersion.replace(/\/.*/, '') : '';
  // Every resource above is named by its kind and an "s".
  const resource = kind.toLowerCase().replace(/s?$/, 's');
  return workflowRules.some(
    ({ apiGroups, resources, verbs }) =>
      apiGroups.includes(group) && resources.includes(resource) && verbs.includes(verb),
  );
}
