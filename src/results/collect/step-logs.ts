// The logs of a Workflow that is still on the hub, read from its pods.
import { setTimeout as sleep } from 'node:timers/promises';
import { redactor } from '../../api/masking/redact.ts';
import type { Kube } from '../../kube/client.ts';
import type { Ref } from '../../kube/objects.ts';
import { hasEnded, nodesOf, stepName, workflows } from '../../workflows/workflow.ts';
import { maskItem } from '../mask-result.ts';
import { secretValuesIn } from './credentials.ts';
import { containerLines, mergedLines, type StepLine, type WriteLine } from './log-lines.ts';
import { isArgoContainer, listSome, type Pod, pods, workflowLabel } from './target.ts';

export type StepLogOptions = {
  follow?: boolean;
  failedOnly?: boolean;
  signal?: AbortSignal;
  /** Values to hide besides those of the Secrets in the Workflow's namespace. */
  secretValues?: () => Promise<string[]>;
};

const pollMs = 500;

/** Step by step in the order that they began. With `follow`, as the lines come, until the Workflow ends. */
export function stepLogs(hub: Kube, workflow: Ref, options: StepLogOptions = {}): AsyncGenerator<StepLine> {
  return mergedLines((write, signal) => pump(hub, workflow, { ...options, signal }, write), options.signal);
}

/** Each pod with the name of its step. */
function inStartOrder(found: Pod[], nodes: { name: string }[], workflow: string): { pod: Pod; step: string }[] {
  const began = ({ metadata }: Pod): string => metadata.creationTimestamp ?? '';
  return found
    .toSorted((a, b) => began(a).localeCompare(began(b)))
    .map((pod) => {
      const path = pod.metadata.annotations?.['workflows.argoproj.io/node-name'] ?? `${workflow}.${pod.metadata.name}`;
      return { pod, step: stepName(nodes.find(({ name }) => name === path) ?? { name: path }, workflow) };
    });
}

async function pump(
  hub: Kube,
  ref: Ref,
  options: StepLogOptions & { signal: AbortSignal },
  write: WriteLine,
): Promise<void> {
  const { follow, failedOnly, signal } = options;
  const known = new Set<string>();
  let redact = redactor();
  const seen = new Set<string>();
  const seenPods = new Set<string | undefined>();
  const running: Promise<void>[] = [];

  /** An earlier step may have created a Secret. Whoever may not read Secrets still gets what is hidden by its shape. */
  async function learnSecrets(): Promise<void> {
    const found = await Promise.allSettled([
      secretValuesIn(hub, ref.namespace, signal),
      options.secretValues?.() ?? [],
    ]);
    for (const each of found) if (each.status === 'fulfilled') for (const value of each.value) known.add(value);
    redact = redactor([...known]);
  }

  async function copy(pod: Pod, container: string, name: string): Promise<void> {
    const step = container === 'main' ? name : `${name} (${container})`;
    for await (const line of containerLines(hub, pod, { container, follow }, signal)) {
      // Argo's executor shares the container, and writes these.
      if (/^time=.* argo=true\b|^Error: exit status \d+$/.test(line)) continue;
      await write({ step: maskItem(step, redact), line: redact(line) });
    }
  }

  for (let last = false; !last;) {
    const workflow = await hub.get(workflows, ref);
    const nodes = workflow ? nodesOf(workflow).nodes : [];
    last = !follow || !workflow || hasEnded(workflow.status ?? {});
    const found = await listSome(
      hub,
      pods,
      { namespace: ref.namespace, labelSelector: `${workflowLabel}=${ref.name}` },
      signal,
    );
    if (found.some(({ metadata }) => !seenPods.has(metadata.uid))) await learnSecrets();
    for (const { metadata } of found) seenPods.add(metadata.uid);
    for (const { pod, step } of inStartOrder(found, nodes, ref.name)) {
      for (const { name, state } of pod.status?.containerStatuses ?? []) {
        const key = `${pod.metadata.uid}/${name}`;
        const wanted = failedOnly ? state?.terminated?.exitCode : (state?.running ?? state?.terminated);
        if (isArgoContainer(name) || !wanted || seen.has(key)) continue;
        seen.add(key);
        // A followed log breaks off when its pod is deleted, which ends it as well as anything.
        if (follow && state?.running) running.push(copy(pod, name, step).catch(() => undefined));
        else await copy(pod, name, step);
      }
    }
    if (!last) await sleep(pollMs, undefined, { signal });
  }
  await Promise.all(running);
}
