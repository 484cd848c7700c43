// Talos supplies no machines. They come from an infrastructure provider, whose objects the admin gives as templates.
import type { TalosConfig } from '../../api/config/providers.ts';

export type Templates = NonNullable<TalosConfig['infrastructure']>;
export type Variables = Record<string, unknown>;

const apiVersion = 'infrastructure.cluster.x-k8s.io/v1beta1';

const gcpMachine = {
  apiVersion,
  kind: 'GCPMachineTemplate',
  spec: {
    template: {
      spec: {
        instanceType: '${machineType}',
        image: '${image}',
        rootDeviceSize: '${diskSizeGb}',
        preemptible: '${preemptible}',
        provisioningModel: '${provisioningModel}',
        publicIP: true,
        additionalLabels: '${labels}',
        // For the admin's firewall rule, which must let the hub reach the Talos API and the node ports.
        additionalNetworkTags: ['petri-talos'],
      },
    },
  },
};

export const gcpTemplates: Templates = {
  cluster: {
    apiVersion,
    kind: 'GCPCluster',
    spec: {
      project: '${project}',
      region: '${region}',
      failureDomains: ['${zone}'],
      network: { name: '${network}' },
      additionalLabels: '${labels}',
    },
  },
  controlPlane: gcpMachine,
  worker: gcpMachine,
};

const reference = /\$\{(\w+)\}/g;

/**
 * Fills in `${name}` within the parsed template, so that no value can add to its structure. A value that stands
 * alone keeps its type. A name with no value becomes a placeholder, and is added to `missing`.
 */
export function fill(template: unknown, variables: Variables, missing: Set<string>): unknown {
  if (Array.isArray(template)) return template.map((item) => fill(item, variables, missing));
  if (typeof template === 'object' && template !== null)
    return Object.fromEntries(Object.entries(template).map(([key, value]) => [key, fill(value, variables, missing)]));
  if (typeof template !== 'string') return template;
  const valueOf = (name: string): unknown => {
    if (Object.hasOwn(variables, name)) return variables[name];
    missing.add(name);
    return `YOUR-${name.toUpperCase()}`;
  };
  const alone = /^\$\{(\w+)\}$/.exec(template)?.[1];
  return alone ? valueOf(alone) : template.replace(reference, (_, name: string) => String(valueOf(name)));
}
