# Values for the chart: the template `standard`, for a Cluster API ClusterClass.
# Set the class, its worker class and its variables to your own. Cluster API needs its ClusterTopology gate on.
config:
  providers:
    templates:
      standard:
        defaults: {machineType: m6i.large}
        variables: {kubernetesVersion: v1.34.3}
        objects:
          - apiVersion: cluster.x-k8s.io/v1beta2
            kind: Cluster
            plural: clusters
            ready: {condition: Available}
            metadata:
              annotations: {experiments.illm.io/expires: '${expiresAt}'}
            spec:
              topology:
                classRef: {name: standard, namespace: cluster-classes}
                version: ${kubernetesVersion}
                workers:
                  machineDeployments:
                    - {class: default-worker, name: workers, replicas: '${nodeCount}'}
                variables:
                  - {name: machineType, value: '${machineType}'}
