apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: prometheus-tutorial
spec:
  description: Prometheus scrapes a shop, and stays up to query.
  ttl: 2h
  timeouts: {workflow: 2m}
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: shop
        - {app: prometheus, params: {scrape: "shop:9180"}}
  tutorial:
    services:
      - {name: shop, service: shop}
      - {name: prometheus, service: prometheus}
  workflow:
    template: k6-http
    completion: {mode: manual}
    params:
      port: "30080"
      script: |
        import { sleep } from 'k6';
        import http from 'k6/http';

        export const options = { iterations: 1 };
        http.setResponseCallback(http.expectedStatuses(200, 500));
        const prometheus = 'http://{{workflow.parameters.app-address}}:30090/api/v1/query';
        const ask = (query) => http.post(prometheus, { query }).json('data.result');

        export default function () {
          for (let i = 0; i < 200; i++) http.get(__ENV.URL);
          for (let i = 0; i < 7; i++) http.get(__ENV.URL + 'checkout');
          const sent = Date.now() / 1000;
          // Wait for a scrape that began after the last request.
          while (ask(`up == 1 and timestamp(up) > ${sent}`).length === 0) sleep(0.5);
        }
  # Petri asks Prometheus these when the workflow ends.
  metrics:
    - {name: served, query: 'sum(caddy_http_request_duration_seconds_count{server="srv0", code="200"})'}
    - {name: failed, query: 'sum(caddy_http_request_duration_seconds_count{server="srv0", code="500"})'}
    - {name: shop_memory, query: process_resident_memory_bytes, type: range, unit: bytes}
  hypothesis:
    claim: Prometheus counts the 200 good requests, and exactly the 7 that failed.
    successCriteria:
      - {metric: served, operator: gte, value: 200}
      - {metric: failed, operator: gte, value: 7}
      - {metric: failed, operator: lte, value: 7}
