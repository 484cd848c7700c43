apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: prometheus
spec:
  serviceName: prometheus
  selector:
    matchLabels: {app: prometheus}
  template:
    metadata:
      labels: {app: prometheus}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: prometheus
          image: petri.local/deb-prometheus
          command: [prometheus, --config.file=/config/prometheus.yaml, --storage.tsdb.path=/data]
          readinessProbe: {httpGet: {port: 9090, path: /-/ready}, periodSeconds: 1}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: rules, mountPath: /rules}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: prometheus}}
        - {name: rules, configMap: {name: prometheus-rules, optional: true}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: prometheus
spec:
  type: NodePort
  selector: {app: prometheus}
  ports:
    - {port: 9090, nodePort: 30090}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: prometheus
data:
  prometheus.yaml: |
    global: {scrape_interval: 1s, evaluation_interval: 1s}
    rule_files: [/rules/*.yaml]
    alerting:
      alertmanagers:
        - static_configs: [{targets: [$(params.alertmanagers)]}]
    scrape_configs:
      - job_name: app
        static_configs: [{targets: [$(params.scrape)]}]
