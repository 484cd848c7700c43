apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: hello-app
spec:
  description: A web server on a cluster of its own, under five seconds of load from the hub.
  ttl: 1h
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: web
  workflow:
    template: k6-http
    params: {users: "2", duration: 5s}
  hypothesis:
    claim: The server answers every request, and nearly all within half a second.
    successCriteria:
      - {metric: error_rate, operator: lte, value: 0}
      - {metric: p95, operator: lt, value: 500}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: web
spec:
  sources:
    - path: ./web
