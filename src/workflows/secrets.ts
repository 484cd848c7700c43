import { runSecretName, type WorkflowSecret } from '../api/experiment/workflow-secrets.ts';
import { stepsOf, type Template } from './template.ts';

type Container = { env?: { name?: string }[] };

/** Gives every container of the templates the variables of `spec.workflow.secrets`. It changes the templates in place. */
export function addSecretVariables(templates: Template[], secrets: WorkflowSecret[] = []): void {
  if (secrets.length === 0) return;
  const variables = secrets.map(({ name }) => ({
    name,
    valueFrom: { secretKeyRef: { name: runSecretName, key: name } },
  }));
  for (const template of templates) {
    const { container, script, containerSet, initContainers, sidecars } = template;
    const containers = [
      container,
      script,
      (containerSet as { containers?: unknown })?.containers,
      initContainers,
      sidecars,
    ];
    // The secrets come first, so that the container's own variables can use them as `$(NAME)`.
    for (const each of containers.flat().filter(Boolean) as Container[])
      each.env = [...variables, ...(each.env ?? []).filter((own) => !secrets.some(({ name }) => name === own.name))];
    addSecretVariables(
      stepsOf(template).flatMap(({ step }) => (step.inline ? [step.inline] : [])),
      secrets,
    );
  }
}
