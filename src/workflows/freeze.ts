import type { BundledTemplate } from '../api/experiment/bundle.ts';
import type { OperatorConfig } from '../api/config/config.ts';
import type { ExperimentSpec } from '../api/experiment/experiment.ts';
import { didYouMean, type Problem } from '../api/problems.ts';
import { builtInNames, builtInTemplate } from './built-in.ts';
import { checkWorkflow, problemIn } from './check.ts';
import { k6Problems } from './k6/check.ts';
import { callsFrom, isDynamic, type Library, lookUp, parseSpec, startingCalls } from './template.ts';

/** Without `clusterScope` it looks in the Experiment's namespace first. */
export type FindTemplate = (name: string, clusterScope?: boolean) => Promise<BundledTemplate | undefined>;

export type FrozenTemplates = { templates: BundledTemplate[]; problems: Problem[] };

/** Every template that the workflow needs, from the bundle, `find` or the built-ins, and what is wrong with them. */
export async function freezeTemplates(
  spec: ExperimentSpec,
  find: FindTemplate,
  config: Pick<OperatorConfig, 'images'>,
): Promise<FrozenTemplates> {
  if (!spec.workflow) return { templates: [], problems: [] };
  const { template: rootName } = spec.workflow;
  const bundled = spec.bundle?.workflowTemplates ?? [];
  const templates: BundledTemplate[] = [];
  const libraries: Library[] = [];
  const problems: Problem[] = [];

  async function load(name: string, clusterScope: boolean | undefined, place: Omit<Problem, 'message'>): Promise<void> {
    const found =
      lookUp(bundled, name, clusterScope) ?? (await find(name, clusterScope)) ?? builtInTemplate(name, config);
    if (!found) {
      const hint = didYouMean(name, [...bundled.map((each) => each.name), ...builtInNames]);
      const kind = clusterScope ? 'ClusterWorkflowTemplate' : 'WorkflowTemplate';
      problems.push({
        ...place,
        message: `no ${kind} "${name}" is beside the manifest, on the hub or built in.${hint}`,
      });
      return;
    }
    const identity = { name, clusterScope: found.clusterScope ?? false };
    if (templates.some((each) => each.name === name && (each.clusterScope ?? false) === identity.clusterScope)) return;
    templates.push(found);
    const parsed = parseSpec(found.spec);
    if (parsed.success) libraries.push({ ...identity, spec: parsed.data });
    for (const { path, message } of parsed.error?.issues ?? [])
      problems.push(problemIn(identity, ['spec', ...path.filter((part) => typeof part !== 'symbol')], message));
  }

  await load(rootName, undefined, { path: ['spec', 'workflow', 'template'] });
  const [root] = libraries;
  if (!root) return { templates, problems };
  const asked = new Set<string>();
  for (const { call, from } of callsFrom(startingCalls(root), root, libraries, new Map())) {
    const ref = call.site.templateRef;
    const key = `${ref?.clusterScope ?? false}/${ref?.name}`;
    if (!ref || asked.has(key)) continue;
    asked.add(key);
    const path = [...call.path, 'templateRef', 'name'];
    const place = problemIn(from, path, 'templates are frozen when the run starts, so this name must be plain text');
    if (isDynamic(ref.name)) problems.push(place);
    else await load(ref.name, ref.clusterScope || undefined, place);
  }
  problems.push(...checkWorkflow(spec, root, libraries));
  problems.push(...k6Problems(spec, root, libraries));
  return { templates, problems };
}
