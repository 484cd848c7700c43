apiVersion: apps/v1
kind: Deployment
metadata:
  name: $(params.name)
spec:
  selector:
    matchLabels: {app: $(params.name)}
  template:
    metadata:
      labels: {app: $(params.name)}
    spec:
      securityContext: {runAsUser: 1000}
      containers:
        - name: nginx
          image: petri.local/nginx
          command: [nginx, -e, stderr, -c, /config/nginx.conf]
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1}
          volumeMounts: [{name: config, mountPath: /config}]
      volumes:
        - {name: config, configMap: {name: $(params.name)}}
---
apiVersion: v1
kind: Service
metadata:
  name: $(params.name)
spec:
  selector: {app: $(params.name)}
  ports:
    - {port: 8080}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: $(params.name)
data:
  nginx.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    events {}
    http {
      access_log off;
      client_body_temp_path /tmp/body;
      proxy_temp_path /tmp/proxy;
      fastcgi_temp_path /tmp/fastcgi;
      scgi_temp_path /tmp/scgi;
      uwsgi_temp_path /tmp/uwsgi;
      server {
        listen 8080;
        return 200 "$(params.name)\n";
      }
    }
