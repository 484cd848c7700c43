apiVersion: apps/v1
kind: Deployment
metadata:
  name: traefik
spec:
  selector:
    matchLabels: {app: traefik}
  template:
    metadata:
      labels: {app: traefik}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: traefik
          image: petri.local/traefik
          command:
            - traefik
            - --entryPoints.web.address=:8080
            - --providers.file.filename=/config/routes.yaml
            - --global.checkNewVersion=false
            - --global.sendAnonymousUsage=false
          # It listens before it has read its routes, and answers 404 until then.
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
          volumeMounts: [{name: config, mountPath: /config}]
      volumes:
        - {name: config, configMap: {name: traefik}}
---
apiVersion: v1
kind: Service
metadata:
  name: traefik
spec:
  type: NodePort
  selector: {app: traefik}
  ports:
    - {port: 8080, nodePort: 30080}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: traefik
data:
  routes.yaml: |
    http:
      routers:
        all: {rule: PathPrefix(`/`), service: app}
      services:
        app:
          loadBalancer:
            servers: [{url: "http://$(params.upstream)"}]
