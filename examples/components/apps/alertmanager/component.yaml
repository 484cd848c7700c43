apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: alertmanager
spec:
  description: Alertmanager on node port 30093. It keeps alerts and notifies nobody.
  sources:
    - path: .
