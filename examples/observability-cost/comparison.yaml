apiVersion: experiments.illm.io/v1alpha1
kind: Comparison
metadata:
  name: observability-cost
spec:
  description: Prometheus's memory with 1,000 series and with 50,000.
  template:
    timeouts: {workflow: 2m}
    targets:
      - name: app
        cluster: {type: local}
        components:
          - app: exporter
          - app: prometheus
    workflow:
      template: k6-http
      params:
        port: "30090"
        script: |
          import { check, sleep } from 'k6';
          import http from 'k6/http';
          import { Gauge } from 'k6/metrics';

          export const options = { iterations: 1 };
          const [memory, series] = [new Gauge('memory'), new Gauge('series')];
          const ask = (query) => Number(http.post(`${__ENV.URL}api/v1/query`, { query }).json('data.result.0.value.1') ?? 0);
          const own = (name) => Number(http.get(`${__ENV.URL}metrics`).body.match(`\n${name} (.+)`)[1]);

          export default function () {
            while (ask('sum_over_time(up[5m])') < 2) sleep(0.2);
            const held = own('prometheus_tsdb_head_series');
            check(held, { 'it holds every series that it scraped': () => held >= ask('scrape_samples_scraped') });
            series.add(held);
            memory.add(own('process_resident_memory_bytes'));
          }
  matrix:
    - {component: exporter, param: series, values: ["1000", "50000"]}
  method: paired
  trials: 6
  metrics:
    - {name: memory, unit: bytes, better: lower}
