apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: jaeger
spec:
  description: Jaeger with its traces in memory. Spans go to port 14268, and queries to node port 30686.
  sources:
    - path: .
