apiVersion: apps/v1
kind: Deployment
metadata:
  name: alertmanager
spec:
  selector:
    matchLabels: {app: alertmanager}
  template:
    metadata:
      labels: {app: alertmanager}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: alertmanager
          image: petri.local/deb-prometheus-alertmanager
          command:
            - prometheus-alertmanager
            - --config.file=/config/alertmanager.yaml
            - --storage.path=/tmp
            - --cluster.listen-address=
          readinessProbe: {httpGet: {port: 9093, path: /-/ready}, periodSeconds: 1}
          volumeMounts: [{name: config, mountPath: /config}]
      volumes:
        - {name: config, configMap: {name: alertmanager}}
---
apiVersion: v1
kind: Service
metadata:
  name: alertmanager
spec:
  type: NodePort
  selector: {app: alertmanager}
  ports:
    - {port: 9093, nodePort: 30093}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: alertmanager
data:
  alertmanager.yaml: |
    route: {receiver: nobody}
    receivers: [{name: nobody}]
