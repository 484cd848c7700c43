apiVersion: apps/v1
kind: Deployment
metadata:
  name: exporter
spec:
  selector:
    matchLabels: {app: exporter}
  template:
    metadata:
      labels: {app: exporter}
    spec:
      # httpd does not stop on SIGTERM, and has nothing to save.
      securityContext: {runAsUser: 1000}
      containers:
        - name: exporter
          image: petri.local/busybox
          command:
            - sh
            - -c
            - |
              seq "$SERIES" | sed 's/.*/demo_value{id="&"} &/' >/tmp/metrics
              exec httpd -f -p 9100 -h /tmp
          env: [{name: SERIES, value: $(params.series)}]
          readinessProbe: {tcpSocket: {port: 9100}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: exporter
spec:
  selector: {app: exporter}
  ports:
    - {port: 9100}
