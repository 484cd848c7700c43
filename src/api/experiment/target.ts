import * as z from 'zod';
import { clusterSpec } from './cluster.ts';
import { dnsLabel, objectName, params, withRules } from '../fields.ts';
import { didYouMean, type Problem } from '../problems.ts';

export const maxTargets = 16;

export const componentRef = withRules(
  z.strictObject({
    app: objectName.optional().describe('The name of a Component. Set one of `app`, `workflow` and `config`.'),
    workflow: objectName.optional(),
    config: objectName.optional(),
    params: params.optional().describe("Values for the Component's parameters."),
    namespace: dnsLabel().optional().describe('Where it deploys; `default` on a cluster of its own.'),
  }),
  {
    cel: '(has(self.app) ? 1 : 0) + (has(self.workflow) ? 1 : 0) + (has(self.config) ? 1 : 0) == 1',
    holds: ({ app, workflow, config }) => [app, workflow, config].filter((name) => name !== undefined).length === 1,
    message: 'name the Component with exactly one of app, workflow and config',
  },
);

export const target = withRules(
  z.strictObject({
    name: dnsLabel(40).describe('Names the workflow parameters `<name>-address`, `<name>-kubeconfig` and so on.'),
    cluster: clusterSpec,
    components: z.array(componentRef).max(50).optional(),
    depends: z
      .array(dnsLabel(40))
      .max(maxTargets)
      .optional()
      .describe('Targets that must be healthy before this one deploys.'),
    selfHeal: z
      .boolean()
      .default(true)
      .describe('Argo CD undoes changes to what it deployed, until the workflow starts.'),
    expectRestarts: z
      .array(z.string().min(1).max(253))
      .max(50)
      .optional()
      .describe(
        'Workloads whose containers may crash during the workflow, such as `web` or `deployment/web`; `*` is all.',
      ),
    networkPolicy: z
      .enum(['required', 'optional'])
      .optional()
      .describe('`optional` lets a run with NetworkPolicies go on where the cluster does not enforce them.'),
    observability: z
      .strictObject({
        enabled: z.boolean().optional().describe("Measure each component's CPU and memory while the workflow runs."),
      })
      .optional(),
  }),
  {
    cel: "self.name != 'experiment'",
    holds: ({ name }) => name !== 'experiment',
    message: 'no target may be called "experiment": the parameter experiment-name is taken',
  },
);

export type ComponentRef = z.infer<typeof componentRef>;
export type Target = z.infer<typeof target>;

export function componentName(ref: ComponentRef): string {
  return ref.app ?? ref.workflow ?? ref.config ?? '';
}

/** Unknown names and cycles in `depends`. */
export function dependencyProblems(targets: Pick<Target, 'name' | 'depends'>[]): Problem[] {
  const byName = new Map(targets.map((each) => [each.name, each]));
  const problems: Problem[] = [];
  const settled = new Set<string>();

  function visit(current: Pick<Target, 'name' | 'depends'>, trail: string[]): void {
    if (settled.has(current.name)) return;
    for (const [position, name] of (current.depends ?? []).entries()) {
      const path = ['spec', 'targets', targets.indexOf(current), 'depends', position];
      const next = byName.get(name);
      if (!next) {
        const message = `target "${current.name}" depends on "${name}", which is not a target.${didYouMean(name, byName.keys())}`;
        problems.push({ path, message });
      } else if (trail.includes(name)) {
        problems.push({
          path,
          message: `targets depend on each other: ${[...trail.slice(trail.indexOf(name)), name].join(' -> ')}`,
        });
      } else {
        visit(next, [...trail, name]);
      }
    }
    settled.add(current.name);
  }

  for (const each of targets) visit(each, [each.name]);
  return problems;
}
