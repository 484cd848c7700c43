import type { OperatorConfig } from '../api/config/config.ts';
import { bundleOf, type Experiment } from '../api/experiment/experiment.ts';
import { builtInNames, builtInTemplate } from './built-in.ts';
import { type Library, lookUp, parseSpec } from './template.ts';

/** Fresh copies of the templates that an admitted run can reach. `root` is the one that its manifest names. */
export function librariesOf(
  experiment: Pick<Experiment, 'spec' | 'status'>,
  config: Pick<OperatorConfig, 'images'>,
): { root: Library; libraries: Library[] } {
  const rootName = experiment.spec.workflow?.template ?? '';
  const libraries = [
    ...bundleOf(experiment).workflowTemplates,
    ...builtInNames.flatMap((name) => builtInTemplate(name, config) ?? []),
  ].flatMap(({ name, clusterScope = false, spec }): Library[] => {
    const parsed = parseSpec(spec);
    return parsed.success ? [{ name, clusterScope, spec: parsed.data }] : [];
  });
  const root = lookUp(libraries, rootName);
  if (!root) throw new Error(`the workflow template "${rootName}" was not frozen with this run`);
  return { root, libraries };
}
