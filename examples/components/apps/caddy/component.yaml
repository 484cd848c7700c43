apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: caddy
spec:
  description: Caddy as a reverse proxy, on node port 30080.
  sources:
    - path: .
  parameters:
    - {name: upstream, default: "backend:8080", description: The host and port to forward to.}
