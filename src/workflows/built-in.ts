import { type OperatorConfig, publicImages } from '../api/config/config.ts';
import type { BundledTemplate } from '../api/experiment/bundle.ts';
import { unprivileged } from '../kube/pods.ts';
import { k6Template } from './k6/k6.ts';
import type { Template } from './template.ts';

export const builtInNames = ['noop', 'k6-http', 'k6-capacity'] as const;

// Argo's executor looks for the program's end once a second, and its `wait` container looks for the executor's once a
// second. Started first, as Argo has it, `wait` always looks just too early and loses that second.
const mainFirst = JSON.stringify({ '$setElementOrder/containers': [{ name: 'main' }, { name: 'wait' }] });

/** Cluster-scoped, so that a `templateRef` finds it with or without `clusterScope`. */
export function builtInTemplate(name: string, config: Pick<OperatorConfig, 'images'>): BundledTemplate | undefined {
  const only = (template: Template): BundledTemplate => ({
    name,
    clusterScope: true,
    spec: { entrypoint: template.name, templates: [{ ...template, podSpecPatch: mainFirst }] },
  });
  if (name === 'noop') return only({ name, container: { ...containerOf('busybox', config), command: ['true'] } });
  const runsK6 = name === 'k6-http' || name === 'k6-capacity';
  return runsK6 ? only(k6Template(containerOf('k6', config), name)) : undefined;
}

function containerOf(program: keyof typeof publicImages, { images }: Pick<OperatorConfig, 'images'>): object {
  return {
    image: images[program] ?? (images.local ? `petri.local/${program}` : publicImages[program]),
    imagePullPolicy: 'IfNotPresent',
    securityContext: unprivileged,
  };
}
