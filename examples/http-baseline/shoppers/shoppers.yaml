apiVersion: v1
kind: ConfigMap
metadata:
  name: shoppers
data:
  load.js: |
    import { check } from 'k6';
    import http from 'k6/http';

    export const options = {
      scenarios: {
        shoppers: { executor: 'constant-arrival-rate', rate: $(params.rate), duration: '$(params.duration)', preAllocatedVUs: 50 },
      },
    };

    export default function () {
      check(http.get(__ENV.URL), { 'the shop answers': ({ status, body }) => status === 200 && body === 'v1' });
    }
