apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: round-trip
spec:
  templates:
    - name: main
      inputs:
        parameters: [{name: program}]
        artifacts: [{name: original}]
      steps:
        - - name: pack
            template: pack
            arguments:
              parameters: [{name: program, value: "{{inputs.parameters.program}}"}]
              artifacts: [{name: original, from: "{{inputs.artifacts.original}}"}]
        - - name: verify
            template: verify
            arguments:
              parameters: [{name: program, value: "{{inputs.parameters.program}}"}]
              artifacts:
                - {name: original, from: "{{inputs.artifacts.original}}"}
                - {name: packed, from: "{{steps.pack.outputs.artifacts.packed}}"}

    - name: pack
      inputs:
        parameters: [{name: program}]
        artifacts: [{name: original, path: /tmp/original}]
      container:
        image: petri.local/busybox
        env: [{name: PROGRAM, value: "{{inputs.parameters.program}}"}]
        command: [sh, -c, '"$PROGRAM" </tmp/original >/tmp/packed']
      outputs:
        artifacts: [{name: packed, path: /tmp/packed}]

    - name: verify
      inputs:
        parameters: [{name: program}]
        artifacts:
          - {name: original, path: /tmp/original}
          - {name: packed, path: /tmp/packed}
      script:
        image: petri.local/busybox
        env: [{name: PROGRAM, value: "{{inputs.parameters.program}}"}]
        workingDir: /tmp
        command: [sh, -eu]
        source: |
          "$PROGRAM" -d <packed | cmp - original
          stat -c %s packed original | xargs | awk '{ printf "{\"bytes\": %d, \"ratio\": %f}", $1, $1 / $2 }' >sizes.json
      outputs:
        parameters:
          # A JSON object of numbers gives one metric for each: gzip.bytes and gzip.ratio.
          - {name: sizes, globalName: "{{inputs.parameters.program}}", valueFrom: {path: /tmp/sizes.json}}
