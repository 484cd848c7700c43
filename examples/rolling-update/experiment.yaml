apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata:
  name: rolling-update
spec:
  description: Version 2 of a shop replaces version 1 under load.
  ttl: 1h
  timeouts: {workflow: 3m}
  targets:
    - name: app
      cluster: {type: local}
      components:
        - {app: shop, params: {replicas: "2", drain: "3"}}
  workflow:
    template: roll-under-load
  hypothesis:
    claim: Both versions serve requests, and no request fails.
    successCriteria:
      - {metric: error_rate, operator: lte, value: 0}
      - {metric: served_by_v1, operator: gt, value: 0}
      - {metric: served_by_v2, operator: gt, value: 0}
---
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: roll-under-load
spec:
  entrypoint: main
  volumes:
    - {name: cluster, secret: {secretName: "{{workflow.parameters.app-kubeconfig}}"}}
  templates:
    - name: main
      dag:
        tasks:
          - {name: roll, template: roll}
          - name: load
            templateRef: {name: k6-http, template: load}
            arguments:
              parameters:
                - {name: target, value: app}
                - name: script
                  value: |
                    import { sleep } from 'k6';
                    import http from 'k6/http';
                    import { Counter } from 'k6/metrics';

                    // A kept connection would stay with one old pod, and never test the routing.
                    export const options = { vus: 4, iterations: 4, noConnectionReuse: true };
                    const served = { v1: new Counter('served_by_v1'), v2: new Counter('served_by_v2') };

                    // Goes on until only version 2 has answered for 5 seconds, which outlasts the drain.
                    export default function () {
                      for (let lastOld = Date.now(); Date.now() - lastOld < 5000; sleep(0.02)) {
                        const { body } = http.get(__ENV.URL, { timeout: '5s' });
                        served[body]?.add(1);
                        if (body !== 'v2') lastOld = Date.now();
                      }
                    }
    - name: roll
      script:
        image: petri.local/kubernetes-client
        imagePullPolicy: IfNotPresent
        env: [{name: KUBECONFIG, value: /cluster/kubeconfig}]
        volumeMounts: [{name: cluster, mountPath: /cluster}]
        command: [sh, -eu]
        source: |
          # The shop's access log shows when the load has begun.
          until [ "$(kubectl logs --selector app=shop | grep -c k6)" -ge 10 ]; do sleep 0.5; done
          kubectl set env deployment/shop VERSION=v2
          kubectl rollout status deployment/shop
