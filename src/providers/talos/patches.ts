// Petri's patches to the machines' Talos configuration. The admin's own come last, and so have the last word.
import type { TalosConfig } from '../../api/config/providers.ts';

/** A run owns its cluster, and node exporters and log shippers need more than Talos's `baseline`. */
const privilegedPods = {
  name: 'PodSecurity',
  configuration: {
    apiVersion: 'pod-security.admission.config.k8s.io/v1alpha1',
    kind: 'PodSecurityConfiguration',
    defaults: { enforce: 'privileged' },
  },
};

/** Talos's cloud controller reads each machine's id from the Talos API. */
const talosApiAccess = { enabled: true, allowedRoles: ['os:reader'], allowedKubernetesNamespaces: ['kube-system'] };

export function patchesFor(role: 'controlplane' | 'worker', config: TalosConfig): string[] {
  const { talosVersion, strategicPatches, cloudControllerManifests: manifests, infrastructure } = config;
  const isPatched = (words: RegExp): boolean => strategicPatches.some((patch) => words.test(patch));
  const isControlPlane = role === 'controlplane';
  const addsController = manifests.length > 0 && !isPatched(/externalCloudProvider/);
  const own = [
    // Talos 1.13 added this field to its default network plugin.
    /^v1\.13(\.|$)/.test(talosVersion) &&
      !isPatched(/cni/i) && {
        cluster: { network: { cni: { name: 'flannel', flannel: { kubeNetworkPoliciesEnabled: true } } } },
      },
    addsController && { cluster: { externalCloudProvider: { enabled: true, manifests } } },
    addsController && isControlPlane && { machine: { features: { kubernetesTalosAPIAccess: talosApiAccess } } },
    isControlPlane && { cluster: { apiServer: { admissionControl: [privilegedPods] } } },
    // GCP's load balancer probes /readyz with no credentials. Anonymous users may read only health and the version.
    isControlPlane && !infrastructure && { cluster: { apiServer: { extraArgs: { 'anonymous-auth': 'true' } } } },
  ];
  return [...own.filter(Boolean).map((patch) => JSON.stringify(patch)), ...strategicPatches];
}
