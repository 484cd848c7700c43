apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: pgbench
spec:
  entrypoint: bench
  templates:
    - name: bench
      inputs:
        parameters:
          - {name: clients, default: "4"}
          - {name: seconds, default: "10"}
      script:
        image: petri.local/postgresql
        imagePullPolicy: IfNotPresent
        env:
          - {name: PGHOST, value: "{{workflow.parameters.target-address}}"}
          - {name: PGPORT, value: "30432"}
          - {name: PGUSER, value: postgres}
          - {name: PGPASSWORD, value: example}
          - {name: CLIENTS, value: "{{inputs.parameters.clients}}"}
          - {name: DURATION, value: "{{inputs.parameters.seconds}}"}
        command: [sh, -eu]
        source: |
          until pg_isready; do sleep 0.2; done
          pgbench --initialize --quiet
          pgbench --client="$CLIENTS" --time="$DURATION" >/tmp/report
          cat /tmp/report
          awk '/^tps/ { print $3 }' /tmp/report >/tmp/tps

          # Each transaction moves money and logs it once.
          reported=$(awk '/actually processed/ { print $NF }' /tmp/report)
          balanced=$(psql -Atc "SELECT count(*) = $reported AND sum(delta) = (SELECT sum(abalance) FROM pgbench_accounts)
                                FROM pgbench_history")
          [ "$balanced" = t ] || { echo "The tables do not add up to the $reported transactions"; exit 1; }
          psql -Atc "SELECT sum(fsyncs) FROM pg_stat_io WHERE object = 'wal'" >/tmp/wal_fsyncs
      outputs:
        parameters:
          - {name: tps, globalName: tps, valueFrom: {path: /tmp/tps}}
          - {name: wal_fsyncs, globalName: wal_fsyncs, valueFrom: {path: /tmp/wal_fsyncs}}
