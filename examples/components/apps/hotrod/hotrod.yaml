apiVersion: apps/v1
kind: Deployment
metadata:
  name: hotrod
spec:
  selector:
    matchLabels: {app: hotrod}
  template:
    metadata:
      labels: {app: hotrod}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: hotrod
          image: petri.local/jaeger
          command: [example-hotrod, all]
          env: [{name: JAEGER_ENDPOINT, value: "http://jaeger:14268/api/traces"}]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: hotrod
spec:
  type: NodePort
  selector: {app: hotrod}
  ports:
    - {port: 8080, nodePort: 30080}
