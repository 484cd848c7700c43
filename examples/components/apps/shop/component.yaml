apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: shop
spec:
  description: A small app, served by Caddy, with metrics and a JSON access log. /checkout always fails with a 500.
  sources:
    - path: .
  parameters:
    - {name: replicas, type: int, default: "1"}
    - {name: drain, type: int, default: "0", description: Seconds for which a pod goes on serving once it is told to stop.}
