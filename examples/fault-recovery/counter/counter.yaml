apiVersion: apps/v1
kind: Deployment
metadata:
  name: counter
spec:
  selector:
    matchLabels: {app: counter}
  template:
    metadata:
      labels: {app: counter}
    spec:
      containers:
        - name: counter
          image: petri.local/nodejs
          command: [node, -e]
          args:
            - |
              // Counts each request in Redis, over one connection that it opens again when it is lost.
              let redis, waiting = [];
              (function connect() {
                const socket = net.connect(6379, 'redis', () => (redis = socket));
                readline.createInterface(socket).on('line', (count) => waiting.shift().end(count)).on('error', () => {});
                socket.on('error', (error) => console.log(`Redis: ${error.code}`)).on('close', () => {
                  for (const response of waiting.splice(0)) response.writeHead(503).end();
                  redis = undefined;
                  setTimeout(connect, 250);
                });
              })();
              const server = http.createServer((request, response) => {
                if (!redis) return response.writeHead(503).end();
                waiting.push(response);
                redis.write('INCR visits\r\n');
              });
              // Stands for the time that a real app takes to start.
              setTimeout(() => server.listen(8080, () => console.log('Listening')), 2000);
          readinessProbe:
            tcpSocket: {port: 8080}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: counter
spec:
  selector: {app: counter}
  ports:
    - port: 8080
