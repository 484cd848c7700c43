import { expect, test } from 'vitest';
import { chooseService, type Service } from './services.ts';

const service = (namespace: string, name: string, ...ports: object[]) =>
  ({ apiVersion: 'v1', kind: 'Service', metadata: { namespace, name }, spec: { ports } }) as Service;
const all = [
  service('shop', 'web', { name: 'http', port: 80 }, { name: 'metrics', port: 9090 }),
  service('shop', 'api', { port: 8080 }, { port: 53, protocol: 'UDP' }),
  service('shop', 'db', { port: 1 }),
  service('other', 'db', { port: 2 }),
];

test.each([
  [{ service: 'api' }, 8080],
  [{ service: 'web:http' }, 80],
  [{ service: 'web', port: '9090' }, 9090],
  [{ service: 'other/db' }, 2],
  [{ service: 'web' }, 'the Service "web" has several ports. Name one: web:80 or web:9090.'],
  [{ service: 'api:80' }, 'the Service "api" has no port 80. Name one: api:8080.'],
  [{ service: 'db' }, 'several namespaces have a Service "db". Name one: shop/db or other/db.'],
  [{ service: 'apii' }, 'there is no Service "apii". Did you mean "api"?'],
])('%j gives %s', (wanted, expected) => {
  const chosen = chooseService(all, wanted);
  expect('problem' in chosen ? chosen.problem : chosen.port.port).toBe(expected);
});
