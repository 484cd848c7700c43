apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: seaweedfs
spec:
  serviceName: seaweedfs
  selector:
    matchLabels: {app: seaweedfs}
  template:
    metadata:
      labels: {app: seaweedfs}
    spec:
      securityContext: {runAsUser: 1000, fsGroup: 1000}
      containers:
        - name: seaweedfs
          image: petri.local/seaweedfs
          command:
            - weed
            - server
            - -dir=/data
            - -ip=127.0.0.1
            - -ip.bind=0.0.0.0
            - -master.peers=none
            - -master.telemetry=false
            - -volume.max=100
            - -s3
          env:
            - {name: AWS_ACCESS_KEY_ID, value: example}
            - {name: AWS_SECRET_ACCESS_KEY, value: example-secret}
          readinessProbe: {httpGet: {port: 8333, path: /healthz}, periodSeconds: 1}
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
  name: seaweedfs
spec:
  type: NodePort
  selector: {app: seaweedfs}
  ports:
    - {name: s3, port: 8333, nodePort: 30900}
    - {name: filer, port: 8888, nodePort: 30888}
