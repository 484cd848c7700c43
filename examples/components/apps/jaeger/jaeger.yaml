apiVersion: apps/v1
kind: Deployment
metadata:
  name: jaeger
spec:
  selector:
    matchLabels: {app: jaeger}
  template:
    metadata:
      labels: {app: jaeger}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: jaeger
          image: petri.local/jaeger
          command: [jaeger-all-in-one]
          readinessProbe: {httpGet: {port: 14269}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: jaeger
spec:
  type: NodePort
  selector: {app: jaeger}
  ports:
    - {name: query, port: 16686, nodePort: 30686}
    - {name: spans, port: 14268}
