// An image that is built and replaces nothing would leave the run measuring some other image.
import { componentName } from '../../api/experiment/target.ts';
import { variantsOf } from '../../api/run-manifest.ts';
import { type LocalComponent, pendingImage, withImages } from '../../manifests/local/local-component.ts';
import type { Project } from '../../manifests/run.ts';
import type { Diagnostic } from '../../system/diagnostics.ts';
import { imageFieldsIn } from '../render.ts';
import type { Session } from '../session.ts';
import { renderComponent } from './render-component.ts';

/** A Component that cannot be rendered here gives no diagnostic: Argo CD reports the error, or renders it after all. */
export async function unusedImages(
  session: Pick<Session, 'env' | 'notify'>,
  { manifest, gathered }: Project,
  { install }: { install: boolean },
): Promise<Diagnostic[]> {
  const refs = variantsOf(manifest).flatMap(({ spec }) => spec.targets.flatMap(({ components = [] }) => components));

  async function check(component: LocalComponent): Promise<Diagnostic[]> {
    const { name } = component.entry;
    const replaced = withImages(component);
    const uses = refs.filter((ref) => componentName(ref) === name).map(({ params }) => params);
    const distinct = new Map(uses.map((params) => [JSON.stringify(params), params]));
    const objects = await Promise.all(
      [...distinct.values()].map((params) => renderComponent(session, { name, ...replaced }, { params, install })),
    ).catch(() => undefined);
    if (!objects) return [];
    const found = [...new Set(imageFieldsIn(objects))];
    // What a remote source makes of its settings shows only once it is deployed.
    const settings = JSON.stringify(replaced.spec.sources);
    return component.builds.flatMap(({ image, place }, index) => {
      const pending = pendingImage(index);
      if (found.includes(pending) || settings.includes(pending.replace(/@.*/, '@'))) return [];
      const others = found.filter((each) => !each.startsWith('pending.'));
      const hint =
        others.length > 0
          ? `Its images are: ${others.join(', ')}`
          : 'A remote chart must have the name in helm.values, and a remote overlay needs kustomize: {}';
      return { ...place, message: `no container of Component "${name}" has the image "${image.name}". ${hint}` };
    });
  }
  return (await Promise.all(gathered.components.filter(({ builds }) => builds.length > 0).map(check))).flat();
}
