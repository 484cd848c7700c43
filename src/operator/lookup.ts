import type { BundledTemplate } from '../api/experiment/bundle.ts';
import { components } from '../api/resources.ts';
import type { Kube } from '../kube/client.ts';
import { type KubeObject, resource } from '../kube/objects.ts';
import type { Lookup } from '../manifests/resolve.ts';

type Template = KubeObject & { spec: BundledTemplate['spec'] };

const templates = resource<Template>('argoproj.io/v1alpha1', 'WorkflowTemplate');
const clusterTemplates = resource<Template>('argoproj.io/v1alpha1', 'ClusterWorkflowTemplate');

/** Live reads, so that an Experiment applied together with its Component finds it. */
export function hubLookup(hub: Pick<Kube, 'get' | 'list'>, namespace: string): Lookup {
  return {
    component: async (name) => (await hub.get(components, { name }))?.spec,
    async template(name, clusterScope) {
      const near = clusterScope ? undefined : await hub.get(templates, { namespace, name });
      if (near) return { name, spec: near.spec };
      const far = await hub.get(clusterTemplates, { name });
      return far && { name, clusterScope: true, spec: far.spec };
    },
    async names(kind) {
      const lists =
        kind === 'Component'
          ? [hub.list(components)]
          : [hub.list(templates, { namespace }), hub.list(clusterTemplates)];
      const found = await Promise.allSettled(lists);
      return found.flatMap((list) =>
        list.status === 'fulfilled' ? list.value.map(({ metadata }) => metadata.name) : [],
      );
    },
  };
}
