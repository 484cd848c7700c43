apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: cloud-smoke
spec:
  description: Whether a hub can create a cluster, deploy to it, load it, keep the results and remove it.
  ttl: 2h
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: web
  workflow:
    template: k6-http
    params: {service: web, users: "2", duration: 5s}
  hypothesis:
    claim: The server answers every request.
    successCriteria:
      - {metric: error_rate, operator: lte, value: 0}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: web
spec:
  sources:
    - path: ./web
