apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: minio
spec:
  serviceName: minio
  selector:
    matchLabels: {app: minio}
  template:
    metadata:
      labels: {app: minio}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: minio
          image: petri.local/minio-server
          command: [minio, server, /data]
          env:
            - {name: MINIO_ROOT_USER, value: example}
            - {name: MINIO_ROOT_PASSWORD, value: example-secret}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_CALLHOME_ENABLE, value: "off"}
            - {name: MINIO_BROWSER, value: "off"}
          readinessProbe: {httpGet: {port: 9000, path: /minio/health/cluster}, periodSeconds: 1}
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
  name: minio
spec:
  type: NodePort
  selector: {app: minio}
  ports:
    - {port: 9000, nodePort: 30900}
