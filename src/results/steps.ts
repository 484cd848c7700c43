import { stepName, type WorkflowNode } from '../workflows/workflow.ts';
import type { Step } from './format.ts';

/** Argo's nodes as a tree, flattened in the order that they ran. The groups between steps are left out. */
export function stepsOf(nodes: WorkflowNode[], workflow: string): Step[] {
  const shown = nodes.filter(({ type }) => type !== 'StepGroup');
  const ids = new Set(shown.map(({ id }) => id));
  const wrappers = new Map<string, string>();
  for (const { id, name, type, children = [] } of shown) {
    if (type !== 'Retry' && type !== 'TaskGroup') continue;
    // `children` also holds whatever ran next.
    for (const child of shown)
      if (children.includes(child.id) && child.name.startsWith(`${name}(`)) wrappers.set(child.id, id);
  }
  const children = new Map<string | undefined, WorkflowNode[]>();
  for (const node of shown.toSorted(byStart)) {
    const holder = wrappers.get(node.id) ?? node.boundaryID;
    const parent = holder && holder !== node.id && ids.has(holder) ? holder : undefined;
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

/** Argo's times are whole seconds, but a step's name holds the number of its group. */
function byStart(a: WorkflowNode, b: WorkflowNode): number {
  return (a.startedAt ?? '').localeCompare(b.startedAt ?? '') || a.name.localeCompare(b.name, 'en', { numeric: true });
}
