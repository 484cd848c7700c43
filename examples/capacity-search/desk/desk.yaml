apiVersion: apps/v1
kind: Deployment
metadata:
  name: desk
spec:
  selector:
    matchLabels: {app: desk}
  template:
    metadata:
      labels: {app: desk}
    spec:
      containers:
        - name: desk
          image: petri.local/nodejs
          command: [node, -e]
          args:
            - |
              // Gives each request 10 ms, one after another, and so can answer 100 a second.
              let freeAt = 0;
              http.createServer((request, response) => {
                freeAt = Math.max(freeAt, performance.now()) + 10;
                setTimeout(() => response.end('done'), freeAt - performance.now());
              }).listen(8080);
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: desk
spec:
  selector: {app: desk}
  ports:
    - port: 8080
