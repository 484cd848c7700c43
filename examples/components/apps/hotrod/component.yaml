apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: hotrod
spec:
  description: HotROD, Jaeger's ride-hailing demo, on node port 30080. Its services call each other within one pod.
  sources:
    - path: .
