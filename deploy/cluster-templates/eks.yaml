# Values for the chart: the template `eks`, for Cluster API's AWS provider with its MachinePool gate on.
# Set the VPC and two of its subnets, in different zones. The hub's pods must reach the nodes there.
config:
  providers:
    templates:
      eks:
        defaults: {machineType: m6i.xlarge, diskSizeGb: 50}
        variables:
          kubernetesVersion: v1.34.0
          vpc: vpc-0123456789abcdef0
          subnet: subnet-0123456789abcdef0
          otherSubnet: subnet-0123456789abcdef1
          awsRegion: us-east-1
        objects:
          - apiVersion: cluster.x-k8s.io/v1beta2
            kind: Cluster
            plural: clusters
            ready: {condition: Available}
            spec:
              infrastructureRef:
                apiGroup: infrastructure.cluster.x-k8s.io
                kind: AWSManagedCluster
                name: ${name}
              controlPlaneRef:
                apiGroup: controlplane.cluster.x-k8s.io
                kind: AWSManagedControlPlane
                name: ${name}
          - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSManagedCluster
            plural: awsmanagedclusters
            spec: {}
          - apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: AWSManagedControlPlane
            plural: awsmanagedcontrolplanes
            spec:
              eksClusterName: ${name}
              region: ${awsRegion}
              version: ${kubernetesVersion}
              sshKeyName: ''
              network:
                vpc: {id: '${vpc}'}
                subnets: [{id: '${subnet}'}, {id: '${otherSubnet}'}]
              additionalTags: ${labels}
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
                    kind: AWSManagedMachinePool
                    name: ${name}
          - apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSManagedMachinePool
            plural: awsmanagedmachinepools
            spec:
              # The default, Amazon Linux 2, has no image for Kubernetes 1.33 or later.
              amiType: AL2023_x86_64_STANDARD
              instanceType: ${machineType}
              diskSize: ${diskSizeGb}
              capacityType: ${spot?spot:onDemand}
              subnetIDs: ['${subnet}']
              scaling: {minSize: '${nodeCount}', maxSize: '${nodeCount}'}
              additionalTags: ${labels}
