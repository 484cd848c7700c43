apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: capacity-search
spec:
  description: The highest rate at which a server that answers one request at a time stays quick.
  ttl: 1h
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: desk
  workflow:
    template: k6-capacity
    params: {service: desk, holds: "p95<60, error_rate<0.01"}
  hypothesis:
    claim: The server takes at least 80 requests a second.
    successCriteria:
      - {metric: capacity, operator: gte, value: 80}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: desk
spec:
  sources:
    - path: ./desk
