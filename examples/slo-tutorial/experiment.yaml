apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: slo-tutorial
spec:
  description: A shop burns its error budget until the alert reaches Alertmanager, and stays up to explore.
  ttl: 2h
  timeouts: {workflow: 2m}
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: shop
        - app: alertmanager
        - {app: prometheus, params: {scrape: "shop:9180", alertmanagers: "alertmanager:9093"}}
        - config: slo
  tutorial:
    services:
      - {name: shop, service: shop}
      - {name: prometheus, service: prometheus}
      - {name: alertmanager, service: alertmanager}
  workflow:
    template: k6-http
    completion: {mode: manual}
    params:
      port: "30080"
      script: |
        import { check, sleep } from 'k6';
        import http from 'k6/http';
        import { Gauge } from 'k6/metrics';

        export const options = { iterations: 1 };
        http.setResponseCallback(http.expectedStatuses(200, 500));
        const host = 'http://{{workflow.parameters.app-address}}';
        const ask = (query) => http.post(`${host}:30090/api/v1/query`, { query }).json('data.result');
        const pages = () => http.get(`${host}:30093/api/v2/alerts?filter=alertname=ErrorBudgetBurn`).json();
        const secondsToAlert = new Gauge('seconds_to_alert');

        function shop(paths) {
          for (const path of paths) http.get(__ENV.URL + path);
          sleep(0.1);
        }

        export default function () {
          while (ask('shop:burn_rate:30s').length === 0) shop(['', '']);
          check(ask('ALERTS'), { 'no alert while all is well': (alerts) => alerts.length === 0 });

          const start = Date.now();
          while (pages().length === 0) shop(['', 'checkout']);
          secondsToAlert.add((Date.now() - start) / 1000);
        }
  metrics:
    - {name: burn_rate, query: "shop:burn_rate:30s", type: range}
  hypothesis:
    claim: The alert is silent at first, and fires within 30 seconds once half of all requests fail.
    successCriteria:
      - {metric: checks, operator: gte, value: 1}
      - {metric: seconds_to_alert, operator: lt, value: 30}
      - {metric: burn_rate.max, operator: gt, value: 14.4}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: slo
spec:
  type: config
  sources:
    - path: ./slo
