apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis
spec:
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: redis
          image: petri.local/redis-server
          command: [redis-server, --protected-mode, "no", --save, ""]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  type: NodePort
  selector: {app: redis}
  ports:
    - {port: 6379, nodePort: 30379}
