apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: redis-benchmark
spec:
  entrypoint: bench
  templates:
    - name: bench
      inputs:
        parameters:
          - {name: clients, default: "50"}
          - {name: requests, default: "100000"}
      script:
        image: petri.local/redis-server
        imagePullPolicy: IfNotPresent
        env:
          - {name: HOST, value: "{{workflow.parameters.target-address}}"}
          - {name: CLIENTS, value: "{{inputs.parameters.clients}}"}
          - {name: REQUESTS, value: "{{inputs.parameters.requests}}"}
        command: [sh, -eu]
        source: |
          cli() { redis-cli -h "$HOST" -p 30379 "$@"; }
          until cli ping; do sleep 0.2; done
          redis-benchmark -h "$HOST" -p 30379 -c "$CLIENTS" -n "$REQUESTS" --csv incr visits >/tmp/report
          cat /tmp/report
          tail -n 1 /tmp/report | cut -d '"' -f 4 >/tmp/rps
          tail -n 1 /tmp/report | cut -d '"' -f 14 >/tmp/p99

          counted=$(cli get visits)
          [ "$counted" = "$REQUESTS" ] || { echo "The counter is at $counted after $REQUESTS increments"; exit 1; }
      outputs:
        parameters:
          - {name: rps, globalName: rps, valueFrom: {path: /tmp/rps}}
          - {name: p99, globalName: p99, valueFrom: {path: /tmp/p99}}
