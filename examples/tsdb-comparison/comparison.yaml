apiVersion: experiments.illm.io/v1alpha1
kind: Comparison
metadata:
  name: tsdb-comparison
spec:
  description: Prometheus and VictoriaMetrics each scrape 10,000 series, and add them up.
  template:
    timeouts: {workflow: 2m}
    targets:
      - name: app
        cluster: {type: local}
        components:
          - {app: exporter, params: {series: "10000"}}
    workflow:
      template: k6-http
      params:
        port: "30090"
        users: "1"
        duration: 2s
        script: |
          import { check, sleep } from 'k6';
          import http from 'k6/http';
          import { Trend } from 'k6/metrics';

          const queryTime = new Trend('query_time');
          const ask = (query) => http.post(`${__ENV.URL}api/v1/query`, { query });
          const valueOf = (response) => Number(response.json('data.result.0.value.1'));

          export function setup() {
            while (valueOf(ask('count(demo_value)')) !== 10000) sleep(0.2);
          }

          export default function () {
            const response = ask('sum(demo_value)');
            check(valueOf(response), { 'the sum of 1 to 10,000 is right': (sum) => sum === 50005000 });
            queryTime.add(response.timings.duration);
          }
  matrix:
    - apps: [prometheus, victoria-metrics]
  method: interleaved
  trials: 10
  metrics:
    - {name: query_time.p50, unit: ms, better: lower}
