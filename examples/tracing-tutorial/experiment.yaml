apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: tracing-tutorial
spec:
  description: One request crosses HotROD's services and is found in Jaeger, which stays up to explore.
  ttl: 2h
  timeouts: {workflow: 2m}
  targets:
    - name: app
      cluster: {type: local}
      components:
        - app: jaeger
        - app: hotrod
  tutorial:
    services:
      - {name: hotrod, service: hotrod}
      - {name: jaeger, service: jaeger}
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
        const [services, spans, duration] = ['services', 'spans', 'trace_ms'].map((name) => new Gauge(name));
        const search = 'http://{{workflow.parameters.app-address}}:30686/api/traces?service=frontend&operation=HTTP+GET+/dispatch';
        // Each service sends its spans in its own time, and Jaeger warns of a span whose parent has not come.
        const isJoined = (trace) =>
          trace && Object.keys(trace.processes).length >= 6 && trace.spans.every((span) => !span.warnings);

        export default function () {
          check(http.get(`${__ENV.URL}dispatch?customer=123`), { 'a driver is sent': (answer) => answer.json('Driver') });
          let trace;
          while (!isJoined((trace = http.get(search).json('data.0')))) sleep(0.5);

          const names = new Set(Object.values(trace.processes).map((process) => process.serviceName));
          console.log(`Trace ${trace.traceID} crosses ${[...names].join(', ')}`);
          services.add(names.size);
          spans.add(trace.spans.length);
          duration.add(Math.max(...trace.spans.map((span) => span.duration)) / 1000);
        }
  hypothesis:
    claim: One trace joins the spans of six services.
    successCriteria:
      - {metric: checks, operator: gte, value: 1}
      - {metric: services, operator: gte, value: 6}
