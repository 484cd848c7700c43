apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: gateway-tutorial
spec:
  description: Traefik routes by host and by path to three backends, and stays up to explore.
  ttl: 2h
  timeouts: {workflow: 2m}
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: traefik-ingress
        - {app: backend, params: {name: store}}
        - {app: backend, params: {name: api}}
        - {app: backend, params: {name: blog}}
        - config: routes
  tutorial:
    exposeKubeconfig: true
    services:
      - {name: gateway, service: traefik-ingress, port: 8000}
      - {name: traefik-api, service: traefik-ingress, port: 8080}
  workflow:
    template: k6-http
    completion: {mode: manual}
    params:
      port: "30080"
      script: |
        import { check, sleep } from 'k6';
        import http from 'k6/http';

        export const options = { iterations: 1 };
        http.setResponseCallback(http.expectedStatuses(200, 404));
        const get = (host, path) => http.get(__ENV.URL + path, { headers: { Host: host } });

        export default function () {
          while (get('store.test', '').status === 404) sleep(0.5);
          check(null, {
            'a host goes to its backend': () => get('store.test', '').body === 'store\n',
            'another host goes to another': () => get('blog.test', '').body === 'blog\n',
            'the longer path wins': () => get('store.test', 'api/orders').body === 'api\n',
            'a path counts only on its own host': () => get('blog.test', 'api/orders').body === 'blog\n',
            'an unknown host is refused': () => get('other.test', '').status === 404,
          });
        }
  hypothesis:
    claim: Each request reaches the backend that its host and path name.
    successCriteria:
      - {metric: checks, operator: gte, value: 1}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata:
  name: routes
spec:
  type: config
  sources:
    - path: ./routes
