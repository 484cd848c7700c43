apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: logging-tutorial
spec:
  description: A shop's access log is indexed in OpenSearch, which stays up to query.
  ttl: 2h
  timeouts: {workflow: 3m}
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: shop
        - app: opensearch
        - {app: log-shipper, params: {deployment: shop}}
  tutorial:
    services:
      - {name: shop, service: shop}
      - {name: opensearch, service: opensearch}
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
        // OpenSearch answers 404 until the index exists, and 503 until its shard has started.
        http.setResponseCallback(http.expectedStatuses(200, 404, 500, 503));
        const index = 'http://{{workflow.parameters.app-address}}:30200/shop';
        const search = (query) => http.get(`${index}/_search?size=50&q=${encodeURIComponent(query)}`).json('hits.hits') ?? [];
        const [indexed, found] = [new Gauge('orders_indexed'), new Gauge('failures_found')];

        export default function () {
          for (let order = 1; order <= 20; order++) http.get(`${__ENV.URL}${order === 13 ? 'checkout' : ''}?order=${order}`);
          while (search('request.uri:order').length < 20) sleep(0.5);

          const failures = search('status:500').map((hit) => hit._source.request.uri);
          check(failures, { 'the query finds the order that failed': () => failures.join() === '/checkout?order=13' });
          indexed.add(search('request.uri:order').length);
          found.add(failures.length);
        }
  hypothesis:
    claim: All twenty orders are indexed once, and a query by status finds just the one that failed.
    successCriteria:
      - {metric: checks, operator: gte, value: 1}
      - {metric: orders_indexed, operator: lte, value: 20}
