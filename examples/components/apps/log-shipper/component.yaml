apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: log-shipper
spec:
  description: Follows one Deployment's log, and puts each JSON line into the OpenSearch index of the same name.
  sources:
    - path: .
  parameters:
    - {name: deployment, required: true}
