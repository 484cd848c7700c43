// Talos supplies no machines. They come from an infrastructure provider, whose objects the admin gives as templates.
import type { TalosConfig } from '../../api/config/providers.ts';

export type Templates = NonNullable<TalosConfig['infrastructure']>;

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
        // Left out, machines would run as the project's default account, whose rights every pod could take.
        serviceAccounts: { email: '${serviceAccount}', scopes: ['https://www.googleapis.com/auth/cloud-platform'] },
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
