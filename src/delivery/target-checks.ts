// What is wrong with the way that a target uses its Components, and with their sharing an Application.
import type { Path, Problem } from '../api/problems.ts';
import type { Target } from '../api/experiment/target.ts';
import { type Components, deliveryOf, optionName, type Use, usesByNamespace } from './deliveries.ts';
import { parameterProblems } from './parameters.ts';
import { type ArgoSource, maxReleaseName } from './sources.ts';

const releasePattern = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** `path` leads to the target. */
export function targetProblems(target: Target, components: Components, path: Path): Problem[] {
  const pathOf = ({ index }: Use): Path => [...path, 'components', index];
  return [...usesByNamespace(target, components)].flatMap(([namespace, uses]) => {
    const parameters = uses.flatMap((use) => parameterProblems(use.name, use.spec, use.ref.params ?? {}, pathOf(use)));
    // Sources filled with wrong values would only repeat those mistakes in other words.
    if (parameters.some(({ warning }) => !warning)) return parameters;
    const delivery = deliveryOf(namespace, uses);
    const taken = new Map<string, { use: Use; value?: string }>();
    const sharing = uses.flatMap((use, position) => {
      const sources = (delivery.components[position]?.sources ?? []).flatMap((index) => delivery.sources[index] ?? []);
      const messages = [...sources.flatMap(valueMistakes), ...clashes(use, sources, taken)];
      return [...new Set(messages)].map((message) => ({ path: pathOf(use), message }));
    });
    return [...parameters, ...sharing];
  });
}

function valueMistakes({ helm, kustomize }: ArgoSource): string[] {
  const messages = (kustomize?.replicas ?? [])
    .filter(({ count }) => typeof count === 'string' || count < 0)
    .map(({ name, count }) => `the replica count of "${name}" must be a whole number, not "${count}"`);
  if (helm && (helm.releaseName.length > maxReleaseName || !releasePattern.test(helm.releaseName)))
    messages.push(
      `Helm refuses the release name "${helm.releaseName}": use up to ${maxReleaseName} lower-case letters, digits and hyphens`,
    );
  return messages;
}

/** Where two sources yield one object, Argo CD keeps the last and only warns. `taken` gains what this use takes. */
function clashes(use: Use, sources: ArgoSource[], taken: Map<string, { use: Use; value?: string }>): string[] {
  const messages: string[] = [];
  const take = (key: string, value?: string): { use: Use; value?: string } | undefined => {
    const earlier = taken.get(key);
    if (!earlier) taken.set(key, { use, value });
    return earlier;
  };
  if (take(`sources ${JSON.stringify(sources)}`))
    return [`Component "${use.name}" would deploy the same objects twice in one namespace. Give one use a namespace.`];

  for (const [index, { helm }] of sources.entries()) {
    const earlier = helm && !use.spec.sources[index]?.substitutes?.length && take(`release ${helm.releaseName}`);
    if (earlier)
      messages.push(
        `the Helm release "${helm.releaseName}" is already used by Component "${earlier.use.name}" in this namespace. Set helm.releaseName, or another namespace.`,
      );
  }
  for (const option of use.spec.syncOptions ?? []) {
    const earlier = take(`option ${optionName(option)}`, option);
    if (earlier && earlier.value !== option)
      messages.push(
        `Component "${use.name}" sets ${option} and "${earlier.use.name}" sets ${earlier.value}, but they share an Application. Give one of them a namespace.`,
      );
  }
  return messages;
}
