apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: http-baseline
spec:
  description: A shop on a cluster of its own, under a steady load from a generator on the hub.
  ttl: 1h
  targets:
    - name: app
      cluster: {type: local}
      components:
        - {app: shop, params: {replicas: "2"}}
    - name: loadgen
      cluster: {type: hub}
      depends: [app]
      components:
        - {config: shoppers, params: {rate: "200", duration: 5s}}
  workflow:
    template: load
  hypothesis:
    claim: The shop serves 200 requests a second, every one correctly and nearly all within 250 ms.
    successCriteria:
      - {metric: checks, operator: gte, value: 1}
      - {metric: rps, operator: gte, value: 180}
      - {metric: p95, operator: lt, value: 250}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: shoppers
spec:
  type: config
  sources:
    - path: ./shoppers
---
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: load
spec:
  entrypoint: k6
  # A hub target deploys to the workflow's own namespace, so the workflow can mount what it made.
  volumes:
    - {name: script, configMap: {name: shoppers}}
  templates:
    - name: k6
      container:
        image: petri.local/k6
        imagePullPolicy: IfNotPresent
        command: [k6, run, --quiet, --no-usage-report, --summary-export=/tmp/summary.json, /script/load.js]
        env: [{name: URL, value: "http://{{workflow.parameters.app-address}}:30080/"}]
        volumeMounts: [{name: script, mountPath: /script}]
      outputs:
        parameters:
          - {name: summary, globalName: k6-summary, valueFrom: {path: /tmp/summary.json}}
