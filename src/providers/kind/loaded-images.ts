import type { Kube } from '../../kube/client.ts';
import { resource } from '../../kube/objects.ts';

const name = 'petri-loaded-images';

function pullPolicies(list: 'containers' | 'initContainers'): object {
  const local = `object.spec.?${list}.orValue([]).filter(c, has(c.image) && c.image.matches('^(built[.])?petri[.]local/'))`;
  const changed = `${local}.map(c, Object.spec.${list}{name: c.name, imagePullPolicy: 'IfNotPresent'})`;
  return {
    patchType: 'ApplyConfiguration',
    applyConfiguration: { expression: `Object{spec: Object.spec{${list}: ${changed}}}` },
  };
}

/**
 * An image with no tag is pulled at every start, and no registry serves the `petri.local/...` images that Kind has
 * loaded. Where the cluster is too old for this policy, manifests have to set `imagePullPolicy` themselves.
 */
export async function preferLoadedImages(kube: Kube): Promise<void> {
  for (const version of ['v1', 'v1beta1']) {
    const [apiVersion, kind] = [`admissionregistration.k8s.io/${version}`, 'MutatingAdmissionPolicy'];
    if (!(await kube.serves(resource(apiVersion, kind)))) continue;
    const spec = {
      matchConstraints: {
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      },
      failurePolicy: 'Ignore',
      reinvocationPolicy: 'Never',
      mutations: [pullPolicies('containers'), pullPolicies('initContainers')],
    };
    await kube.apply({ apiVersion, kind, metadata: { name }, spec });
    await kube.apply({ apiVersion, kind: `${kind}Binding`, metadata: { name }, spec: { policyName: name } });
    return;
  }
}
