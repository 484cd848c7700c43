apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: s3-round-trip
spec:
  entrypoint: round-trip
  templates:
    - name: round-trip
      inputs:
        parameters:
          - {name: objects, default: "100"}
          - {name: bytes, default: "65536"}
      script:
        image: petri.local/curl/jq
        imagePullPolicy: IfNotPresent
        env:
          - {name: BUCKET, value: "http://{{workflow.parameters.target-address}}:30900/photos"}
          - {name: OBJECTS, value: "{{inputs.parameters.objects}}"}
          - {name: BYTES, value: "{{inputs.parameters.bytes}}"}
        workingDir: /tmp
        command: [sh, -eu]
        source: |
          s3() { curl -fsS --fail-early --aws-sigv4 aws:amz:us-east-1:s3 --user example:example-secret "$@"; }
          median_ms() { jq --slurp 'sort | .[length / 2 | floor] * 1000' "$1"; }
          head -c "$BYTES" /dev/urandom >original
          s3 --retry 30 --retry-delay 1 --retry-connrefused -X PUT "$BUCKET"

          # Not timed: SeaweedFS holds back early writes until it has been up for 15 seconds.
          s3 -T original "$BUCKET/warmup-[1-20]"
          s3 -T original "$BUCKET/object-[1-$OBJECTS]" -w '%{time_total}\n' >writes
          s3 -o 'copy-#1' "$BUCKET/object-[1-$OBJECTS]" -w '%{time_total}\n' >reads

          for n in $(seq "$OBJECTS"); do cmp original "copy-$n"; done
          stranger=$(curl -sS -o /dev/null -w '%{http_code}' "$BUCKET/object-1")
          [ "$stranger" = 403 ] || { echo "A request with no key got $stranger, not 403"; exit 1; }
          jq -n "{write_ms: $(median_ms writes), read_ms: $(median_ms reads), verified: $OBJECTS}" | tee metrics.json
      outputs:
        parameters:
          - {name: s3, globalName: s3, valueFrom: {path: /tmp/metrics.json}}
