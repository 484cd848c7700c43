apiVersion: experiments.illm.io/v1alpha1
kind: Comparison
metadata:
  name: redis-vs-valkey
spec:
  description: Redis and Valkey, with fifty clients adding to one counter.
  template:
    timeouts: {workflow: 2m}
    targets:
      - name: app
        cluster: {type: local}
    workflow:
      template: redis-benchmark
      params: {clients: "50", requests: "100000"}
  matrix:
    - apps: [redis, valkey]
  method: paired
  trials: 10
  metrics:
    - {name: rps, unit: 1/s, better: higher}
