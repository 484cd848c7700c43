apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: victoria-metrics
spec:
  serviceName: victoria-metrics
  selector:
    matchLabels: {app: victoria-metrics}
  template:
    metadata:
      labels: {app: victoria-metrics}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: victoria-metrics
          image: petri.local/deb-victoria-metrics
          command:
            - victoria-metrics
            - -promscrape.config=/config/scrape.yaml
            - -storageDataPath=/data
            # As Prometheus does: show the newest samples, and work out every answer anew.
            - -search.latencyOffset=0s
            - -search.disableCache
          readinessProbe: {httpGet: {port: 8428, path: /health}, periodSeconds: 1}
          volumeMounts:
            - {name: config, mountPath: /config}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: victoria-metrics}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: victoria-metrics
spec:
  type: NodePort
  selector: {app: victoria-metrics}
  ports:
    - {port: 8428, nodePort: 30090}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: victoria-metrics
data:
  scrape.yaml: |
    global: {scrape_interval: 1s}
    scrape_configs:
      - job_name: app
        static_configs: [{targets: [$(params.scrape)]}]
