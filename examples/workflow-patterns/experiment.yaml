apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: workflow-patterns
spec:
  description: Two compressors on one file, to show nested workflows, artifacts, global outputs and an exit handler.
  ttl: 1h
  targets:
    - name: work
      cluster: {type: hub}
  workflow:
    template: compressors
  hypothesis:
    claim: Both compressors shrink the file to under half and give it back unchanged, and the exit handler runs.
    successCriteria:
      - {metric: gzip.ratio, operator: lt, value: 0.5}
      - {metric: bzip2.ratio, operator: lt, value: 0.5}
      - {metric: workflow_seconds, operator: gt, value: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: compressors
spec:
  entrypoint: main
  onExit: goodbye
  templates:
    - name: main
      steps:
        - - {name: generate, template: generate}
        - - name: try
            templateRef: {name: round-trip, template: main}
            withItems: [gzip, bzip2]
            arguments:
              parameters: [{name: program, value: "{{item}}"}]
              artifacts: [{name: original, from: "{{steps.generate.outputs.artifacts.numbers}}"}]

    - name: generate
      container:
        image: petri.local/busybox
        command: [sh, -c, seq 100000 >/tmp/numbers]
      outputs:
        artifacts: [{name: numbers, path: /tmp/numbers}]

    # Runs after a failure too.
    - name: goodbye
      script:
        image: petri.local/busybox
        command: [sh, -eu]
        source: |
          echo "The workflow ended as {{workflow.status}}"
          echo "{{workflow.duration}}" >/tmp/seconds
      outputs:
        parameters:
          - {name: seconds, globalName: workflow_seconds, valueFrom: {path: /tmp/seconds}}
