apiVersion: apps/v1
kind: Deployment
metadata:
  name: valkey
spec:
  selector:
    matchLabels: {app: valkey}
  template:
    metadata:
      labels: {app: valkey}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: valkey
          image: petri.local/valkey-server
          command: [valkey-server, --protected-mode, "no", --save, ""]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: valkey
spec:
  type: NodePort
  selector: {app: valkey}
  ports:
    - {port: 6379, nodePort: 30379}
