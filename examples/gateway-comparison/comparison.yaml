apiVersion: experiments.illm.io/v1alpha1
kind: Comparison
metadata:
  name: gateway-comparison
spec:
  description: nginx, Traefik and Caddy as reverse proxies in front of the same backend.
  template:
    targets:
      - name: app
        cluster: {type: local}
        components:
          - app: backend
    workflow:
      template: k6-http
      # With more users, k6 itself would be the limit on a small machine, and would hide what each proxy adds.
      params: {users: "1", duration: 4s}
  matrix:
    - apps: [nginx, traefik, caddy]
  method: interleaved
  trials: 10
  metrics:
    - {name: rps, unit: 1/s, better: higher}
    - {name: p95, unit: ms, better: lower}
