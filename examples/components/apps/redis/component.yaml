apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: redis
spec:
  description: Redis with no password and no persistence, on node port 30379.
  sources:
    - path: .
