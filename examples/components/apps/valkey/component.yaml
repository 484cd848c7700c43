apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: valkey
spec:
  description: Valkey with no password and no persistence, on node port 30379.
  sources:
    - path: .
