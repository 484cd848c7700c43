image:
  # Build it from the Dockerfile, and push it where the hub can pull it.
  repository: petri
  # The chart's appVersion by default.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# One leads, and the others wait for its lease.
replicas: 2

# The operator's configuration: see docs/shared-hub.md. The operator's RBAC follows from it.
config:
  namespaces:
    argocd: argocd
  policy:
    clusterTypes: [vcluster, gke, talos, template, hub, existing]
    hubTargetNamespaces: []
  providers: {}

# Who may run experiments, and where:
#   - namespace: perf
#     subjects: [{kind: Group, name: perf-team}]
authors: []

rbac:
  # Where the operator may read the Secrets that Experiments name, besides the namespaces of `authors`.
  secretNamespaces: [default]
  # Lets the operator measure CPU and memory on `hub` targets. It takes `get` on nodes/proxy, which also opens every
  # pod of the hub to it.
  kubeletStats: false
  # Lets faults delay or cut a Service on `hub` targets. It takes the rights to make pods and change Services in the
  # runs' namespaces.
  networkFaults: false

serviceAccount:
  # For a Workload Identity, such as iam.gke.io/gcp-service-account.
  annotations: {}

resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 1Gi}

env: []
volumes: []
volumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
