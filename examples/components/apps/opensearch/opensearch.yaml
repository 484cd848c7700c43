apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: opensearch
spec:
  serviceName: opensearch
  selector:
    matchLabels: {app: opensearch}
  template:
    metadata:
      labels: {app: opensearch}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: opensearch
          image: petri.local/opensearch
          command:
            - opensearch
            - -Ediscovery.type=single-node
            - -Ehttp.host=0.0.0.0
            - -Epath.data=/data
            - -Ecluster.routing.allocation.disk.threshold_enabled=false
          # The quick compiler alone starts sooner. Remove that flag before you measure its speed.
          env: [{name: OPENSEARCH_JAVA_OPTS, value: "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"}]
          readinessProbe: {httpGet: {port: 9200, path: /_cluster/health}, periodSeconds: 1}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: opensearch
spec:
  type: NodePort
  selector: {app: opensearch}
  ports:
    - {port: 9200, nodePort: 30200}
