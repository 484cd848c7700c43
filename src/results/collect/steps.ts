import { plainly } from '../../workflows/view.ts';
import { hasFailed, stepName, type WorkflowNode } from '../../workflows/workflow.ts';
import type { Result, Step } from '../format.ts';

type WorkflowOutcome = { phase?: string; message?: string };

/** Argo's nodes as a tree, flattened in the order that they ran. The groups between steps are left out. */
export function stepsOf(nodes: WorkflowNode[], workflow: string): Step[] {
  const shown = nodes.filter(({ type }) => type !== 'StepGroup');
  const byId = new Map(shown.map((node) => [node.id, node]));
  const wrappers = new Map<string, string>();
  for (const { id, name, type, children = [] } of shown) {
    if (type !== 'Retry' && type !== 'TaskGroup') continue;
    // `children` also holds whatever ran next.
    for (const child of children) if (byId.get(child)?.name.startsWith(`${name}(`)) wrappers.set(child, id);
  }
  const children = new Map<string | undefined, WorkflowNode[]>();
  for (const node of shown.toSorted(byStart)) {
    const holder = wrappers.get(node.id) ?? node.boundaryID;
    const parent = holder && holder !== node.id && byId.has(holder) ? holder : undefined;
    if (!children.get(parent)?.push(node)) children.set(parent, [node]);
  }
  const below = (parent: string | undefined, depth: number): Step[] =>
    (children.get(parent) ?? []).flatMap((node) => {
      const { id, displayName, type, templateName: template, phase = 'Pending', message } = node;
      const name = displayName && !displayName.startsWith(workflow) ? displayName : stepName(node, workflow);
      const times = { startedAt: node.startedAt ?? undefined, finishedAt: node.finishedAt ?? undefined };
      return [{ id, name, parent, depth, type, template, phase, message, ...times }, ...below(id, depth + 1)];
    });
  return below(undefined, 0);
}

/**
 * In words, each step that failed and was not retried. In a workflow that succeeded, `continueOn` or `depends` let the
 * step fail. A hub with no store keeps no steps, only the Workflow's message, which names the first few.
 */
export function failedSteps({ steps, workflow }: Pick<Result, 'steps'> & { workflow?: WorkflowOutcome }): string[] {
  if (steps.length === 0)
    return workflow?.phase === 'Succeeded' && workflow.message?.startsWith('step ')
      ? [`S${workflow.message.slice(1)}`]
      : [];
  const byId = new Map(steps.map((step) => [step.id, step]));
  const lastChildren = new Map(steps.map((step) => [step.parent, step]));
  const paths = new Map<string | undefined, string>();
  const retried = new Set<string | undefined>();
  for (const step of steps) {
    const parent = byId.get(step.parent ?? '');
    if (retried.has(step.parent) || (parent?.type === 'Retry' && lastChildren.get(parent.id) !== step))
      retried.add(step.id);
    // An attempt, or an item of a loop, has the name of the step that holds it within its own.
    const above = paths.get(parent?.type === 'Retry' || parent?.type === 'TaskGroup' ? parent.parent : step.parent);
    if (parent) paths.set(step.id, above ? `${above}.${step.name}` : step.name);
  }
  const failed = steps.filter((step) => hasFailed(step) && !retried.has(step.id));
  const holders = new Set(failed.map(({ parent }) => parent));
  return failed
    .filter(({ id }) => !holders.has(id))
    .map(
      ({ id, name, message }) => `Step "${paths.get(id) ?? name}" failed: ${plainly(message || 'Argo gives no cause')}`,
    );
}

/** Argo's times are whole seconds, but a step's name holds the number of its group. */
function byStart(a: WorkflowNode, b: WorkflowNode): number {
  return (a.startedAt ?? '').localeCompare(b.startedAt ?? '') || a.name.localeCompare(b.name, 'en', { numeric: true });
}
