apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: fault-recovery
spec:
  description: An app and its Redis under a steady load, while the app is killed and Redis is slowed and cut off.
  ttl: 1h
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: redis
        - app: counter
  workflow:
    template: k6-http
    params: {service: counter, rate: "20", duration: 32s}
  faults:
    - {at: 3s, kill: deployment/counter}
    - {at: 15s, for: 4s, delay: 200ms, to: service/redis}
    - {at: 23s, for: 3s, cut: service/redis}
  hypothesis:
    claim: The app is back within ten seconds of each fault.
    successCriteria:
      - {metric: recovery_seconds, operator: lt, value: 10}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: counter
spec:
  sources:
    - path: ./counter
