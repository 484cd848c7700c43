apiVersion: apps/v1
kind: Deployment
metadata:
  name: caddy
spec:
  selector:
    matchLabels: {app: caddy}
  template:
    metadata:
      labels: {app: caddy}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: caddy
          image: petri.local/caddy
          command: [caddy, reverse-proxy, --from, ":8080", --to, $(params.upstream)]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: caddy
spec:
  type: NodePort
  selector: {app: caddy}
  ports:
    - {port: 8080, nodePort: 30080}
