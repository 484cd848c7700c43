apiVersion: experiments.illm.io/v1alpha1
kind: Comparison
metadata:
  name: postgres-fsync
spec:
  description: PostgreSQL under pgbench, with fsync on and off.
  template:
    timeouts: {workflow: 2m}
    targets:
      - name: db
        cluster: {type: local}
        components:
          - app: postgres
    workflow:
      template: pgbench
      params: {clients: "4", seconds: "2"}
  matrix:
    - {param: fsync, values: ["on", "off"]}
  method: paired
  trials: 10
  metrics:
    - {name: tps, unit: 1/s, better: higher}
