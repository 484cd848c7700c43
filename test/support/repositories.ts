// Teams' repositories, as they are before Petri: Dockerfiles, a chart or manifests, and k6 tests.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureServerTools } from '../../src/local-hub/tools/toolbox.ts';

export function git(cwd: string, ...args: string[]) {
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  return execFileSync('git', [...identity, ...args], { cwd, encoding: 'utf8' }).trim();
}

export function commitAll(root: string) {
  git(root, 'init', '--quiet', '--initial-branch=main');
  git(root, 'add', '--all');
  git(root, 'commit', '--quiet', '--message=Add the service');
  return git(root, 'rev-parse', 'HEAD');
}

/** The chart of `helm create`, with nothing changed but its image's repository. */
export async function createChart(root: string, path: string, repository: string) {
  const tools = await ensureServerTools(labSettings(process.env), () => undefined);
  execFileSync('mkdir', ['-p', join(root, path, '..')]);
  execFileSync(tools.path('helm'), ['create', path], { cwd: root, env: tools.env });
  const values = join(root, path, 'values.yaml');
  writeFileSync(values, readFileSync(values, 'utf8').replace('repository: nginx', `repository: ${repository}`));
}

/** Two stages. The server serves the files of `www`, in capitals. */
export function dockerfile(port: number) {
  return `FROM petri.local/busybox AS build
COPY . /src
RUN cd /src/www && test ! -e ../ignored.txt && tr a-z A-Z <index.html >page && mv page index.html
FROM petri.local/busybox
COPY --from=build /src/www /www
EXPOSE ${port}
CMD ["httpd", "-f", "-vv", "-p", "${port}", "-h", "/www"]
`;
}

/** A k6 test in two files, which checks that `path` answers with `text`. */
export function k6Test(folder: string, text: string, path = '/', variable = 'BASE_URL') {
  return {
    [`${folder}/lib/page.js`]: `import http from 'k6/http';
export const page = () => http.get(\`\${__ENV.${variable} || 'http://localhost:3000'}${path}\`);
`,
    [`${folder}/load.js`]: `import { check, sleep } from 'k6';
import { page } from './lib/page.js';
export const options = { vus: 1, iterations: 5, thresholds: { checks: ['rate==1'] } };
export default function () {
  check(page(), { 'has its text': (response) => response.body.includes('${text}') });
  sleep(0.05);
}
`,
  };
}

export function workload(name: string, container: object, port: number, kind = 'Deployment') {
  const labels = { app: name };
  const probe = { readinessProbe: { tcpSocket: { port }, periodSeconds: 1 } };
  const template = { metadata: { labels }, spec: { containers: [{ name, ...probe, ...container }] } };
  return [
    { apiVersion: 'apps/v1', kind, metadata: { name }, spec: { selector: { matchLabels: labels }, template } },
    { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { selector: labels, ports: [{ port }] } },
  ]
    .map((object) => stringify(object, { aliasDuplicateObjects: false, compat: 'yaml-1.1' }))
    .join('---\n');
}

/** Goes with `createChart(root, 'deploy/shop', 'example.com/acme/shop')`. */
export const chartRepository = {
  Dockerfile: dockerfile(8080),
  '.dockerignore': 'ignored.txt\n.git\n',
  'ignored.txt': 'not for the image',
  'www/index.html': 'hello\n',
  ...k6Test('tests/k6', 'HELLO'),
};

export const kustomizeRepository = {
  Dockerfile: dockerfile(3000),
  'www/index.html': 'hello\n',
  'k8s/base/site.yaml': workload('site', { image: 'site', imagePullPolicy: 'Never' }, 3000),
  'k8s/base/kustomization.yaml': 'resources: [site.yaml]\n',
  'k8s/overlays/dev/kustomization.yaml':
    'resources: [../../base]\nnamespace: site-dev\nnamePrefix: dev-\nimages: [{name: site, newName: example.com/acme/site, newTag: v1}]\n',
  'k8s/overlays/prod/kustomization.yaml': 'resources: [../../base]\nnamePrefix: prod-\n',
  ...k6Test('load', 'HELLO', '/', 'TARGET_URL'),
};

const cgi = (command: string) => `#!/bin/sh\nprintf 'Content-Type: text/plain\\r\\n\\r\\n'\n${command}\n`;
const cgiServer = `FROM petri.local/busybox
COPY handler.sh /www/cgi-bin/index.cgi
RUN chmod +x /www/cgi-bin/index.cgi
CMD ["httpd", "-f", "-vv", "-p", "8080", "-h", "/www"]
`;

/** `web` asks `api`, which asks Redis and adds a greeting from a ConfigMap. */
export const twoServiceRepository = {
  'services/web/Dockerfile': cgiServer,
  'services/web/handler.sh': cgi('wget -qO- "$API_URL"'),
  'services/api/Dockerfile': cgiServer,
  'services/api/handler.sh': cgi(`echo "$GREETING $(printf 'PING\\r\\nQUIT\\r\\n' | nc db 6379 | head -n 1)"`),
  'k8s/web.yaml': workload(
    'web',
    { image: 'acme/shop-web:1.0', env: [{ name: 'API_URL', value: 'http://api:8080/' }] },
    8080,
  ),
  'k8s/api.yaml': workload('api', { image: 'acme/shop-api:1.0', envFrom: [{ configMapRef: { name: 'api' } }] }, 8080),
  'k8s/config.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: api}\ndata: {GREETING: hello}\n',
  'k8s/db.yaml': workload(
    'db',
    { image: 'petri.local/redis-server', command: ['redis-server', '--protected-mode', 'no'] },
    6379,
    'StatefulSet',
  ),
  ...k6Test('k6', 'hello +PONG'),
};
