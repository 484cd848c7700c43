// A repository with a CPU-bound Node service, a k6 test and the manifest that runs them.

const server = (hashes: number) => `const { pbkdf2Sync } = require('node:crypto');
require('node:http').createServer((request, response) => {
  const digest = pbkdf2Sync('password', 'salt', ${hashes}, 32, 'sha256');
  if (request.url.endsWith('?cores')) response.setHeader('x-cores', require('node:os').availableParallelism());
  response.end(digest);
}).listen(8080);`;

const manifests = (hashes: number) => `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: petri.local/nodejs
          command: [node, -e, ${JSON.stringify(server(hashes))}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 8080}]
`;

const load = `import http from 'k6/http';

export const options = { vus: 2, duration: '8s' };

export default function () {
  http.get(__ENV.BASE_URL);
}
`;

const experiment = `apiVersion: experiments.illm.io/v1alpha1
kind: Experiment
metadata: {name: hashing}
spec:
  targets:
    - {name: app, cluster: {type: local}, components: [{app: web}]}
  workflow:
    template: k6-http
    params: {service: web, file: load.js}
---
apiVersion: experiments.illm.io/v1alpha1
kind: Component
metadata: {name: web}
spec:
  sources: [{path: k8s}]
`;

/** Each request costs the service this many iterations of PBKDF2, which make no garbage. */
export function hashingService(hashes: number): Record<string, string> {
  return { 'k8s/web.yaml': manifests(hashes), 'load.js': load, 'petri.yaml': experiment };
}
