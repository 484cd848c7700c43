apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: traefik-ingress
spec:
  description: Traefik as the ingress controller, on node port 30080, with its API on 30081.
  sources:
    - path: .
