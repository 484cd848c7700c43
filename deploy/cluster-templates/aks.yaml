# Values for the chart: the template `aks`, for Cluster API's Azure provider and Azure Service Operator's global credential.
# Set the location, and a subnet whose nodes the hub's pods can reach.
config:
  providers:
    templates:
      aks:
        # Azure names the nodes' resource group MC_NAME_NAME_LOCATION, within 80 characters.
        nameLimit: 26
        defaults: {machineType: Standard_D4s_v5, diskSizeGb: 50}
        variables:
          kubernetesVersion: v1.34.1
          location: eastus
          subnet: /subscriptions/SUBSCRIPTION/resourceGroups/GROUP/providers/Microsoft.Network/virtualNetworks/NETWORK/subnets/SUBNET
        objects:
          - apiVersion: cluster.x-k8s.io/v1beta2
            kind: Cluster
            plural: clusters
            ready: {condition: Available}
            spec:
              infrastructureRef:
                apiGroup: infrastructure.cluster.x-k8s.io
                kind: AzureASOManagedCluster
                name: ${name}
              controlPlaneRef:
                apiGroup: infrastructure.cluster.x-k8s.io
                kind: AzureASOManagedControlPlane
                name: ${name}
          - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: AzureASOManagedCluster
            plural: azureasomanagedclusters
            spec:
              resources:
                - apiVersion: resources.azure.com/v1api20200601
                  kind: ResourceGroup
                  metadata: {name: '${name}'}
                  spec: {location: '${location}', tags: '${labels}'}
          - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: AzureASOManagedControlPlane
            plural: azureasomanagedcontrolplanes
            spec:
              version: ${kubernetesVersion}
              resources:
                - apiVersion: containerservice.azure.com/v1api20231001
                  kind: ManagedCluster
                  metadata: {name: '${name}'}
                  spec:
                    owner: {name: '${name}'}
                    location: ${location}
                    dnsPrefix: ${name}
                    identity: {type: SystemAssigned}
                    servicePrincipalProfile: {clientId: msi}
                    networkProfile:
                      networkPlugin: azure
                      networkPluginMode: overlay
                      networkDataplane: cilium
                      networkPolicy: cilium
          - apiVersion: cluster.x-k8s.io/v1beta2
            kind: MachinePool
            plural: machinepools
            spec:
              clusterName: ${name}
              replicas: ${nodeCount}
              template:
                spec:
                  clusterName: ${name}
                  version: ${kubernetesVersion}
                  bootstrap: {dataSecretName: ''}
                  infrastructureRef:
                    apiGroup: infrastructure.cluster.x-k8s.io
                    kind: AzureASOManagedMachinePool
                    name: ${name}
          - apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: AzureASOManagedMachinePool
            plural: azureasomanagedmachinepools
            spec:
              resources:
                - apiVersion: containerservice.azure.com/v1api20231001
                  kind: ManagedClustersAgentPool
                  metadata: {name: '${name}'}
                  spec:
                    owner: {name: '${name}'}
                    azureName: workers
                    mode: System
                    type: VirtualMachineScaleSets
                    vmSize: ${machineType}
                    osDiskSizeGB: ${diskSizeGb}
                    vnetSubnetReference: {armId: '${subnet}'}
