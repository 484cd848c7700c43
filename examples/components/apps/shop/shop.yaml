apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: $(params.replicas)
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: shop
          image: petri.local/caddy
          command: [caddy, run, --config, /config/Caddyfile]
          env: [{name: VERSION, value: v1}]
          readinessProbe: {httpGet: {port: 9180, path: /metrics}, periodSeconds: 1}
          lifecycle:
            preStop: {exec: {command: [sleep, $(params.drain)]}}
          volumeMounts: [{name: config, mountPath: /config}]
      volumes:
        - {name: config, configMap: {name: shop}}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  type: NodePort
  selector: {app: shop}
  ports:
    - {name: http, port: 8080, nodePort: 30080}
    - {name: metrics, port: 9180}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  Caddyfile: |
    {
      admin off
      metrics
    }
    :8080 {
      log {
        output stdout
        format json
      }
      respond /checkout "payment declined" 500
      respond "{$VERSION}"
    }
    :9180 {
      metrics
    }
