// A fault that names nothing is refused before the run, where every source of the run can be rendered here.
import type { ExperimentSpec } from '../api/experiment/experiment.ts';
import { type Subject, subjectField, subjectOf } from '../api/experiment/faults.ts';
import { componentName } from '../api/experiment/target.ts';
import { variantsOf } from '../api/run-manifest.ts';
import { pendingRepository, withImages } from '../manifests/local/local-component.ts';
import type { Project } from '../manifests/run.ts';
import type { Diagnostic } from '../system/diagnostics.ts';
import { renderComponent } from './images/render-component.ts';
import type { Session } from './session.ts';

export async function unknownFaultSubjects(
  session: Pick<Session, 'env' | 'notify'>,
  project: Project,
  { install }: { install: boolean },
): Promise<Diagnostic[]> {
  async function deployedBy({ targets }: ExperimentSpec): Promise<Subject[]> {
    const uses = targets.flatMap(({ name: target, components = [] }) => components.map((ref) => ({ target, ref })));
    const rendered = uses.map(async ({ target, ref }) => {
      const name = componentName(ref);
      const local = project.gathered.components.find(({ entry }) => entry.name === name);
      const component = local && withImages(local);
      if (!component?.spec.sources.every(({ repoURL }) => repoURL === pendingRepository))
        throw new Error(`${name} has a remote source`);
      const objects = await renderComponent(session, { name, ...component }, { params: ref.params, install });
      return objects.map(({ kind, metadata }) => ({ target, kind, name: metadata?.name }));
    });
    return (await Promise.all(rendered)).flat();
  }

  const found = variantsOf(project.manifest).map(async ({ spec, pathOf }) => {
    const deployed = spec.faults?.length ? await deployedBy(spec).catch(() => undefined) : undefined;
    // Namespaces are settled only by the deployment, so namesakes within a target are the operator's to tell apart.
    const distinct = [...new Map(deployed?.map((each) => [JSON.stringify(each), each])).values()];
    return (deployed ? (spec.faults ?? []) : []).flatMap((fault, index) => {
      const subject = subjectOf(fault, distinct);
      const path = pathOf(['spec', 'faults', index, subjectField(fault)]);
      return 'problem' in subject ? project.locate({ path, message: subject.problem }) : [];
    });
  });
  return (await Promise.all(found)).flat();
}
