apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: opensearch
spec:
  description: One OpenSearch node with no login, on node port 30200.
  sources:
    - path: .
