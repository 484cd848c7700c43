import { expect, test } from 'vitest';
import { renderClusterSecret } from '../delivery/cluster-secret.ts';
import { formatKubeconfig, kubeconfigOf, parseKubeconfig } from './kubeconfig.ts';

const server = 'https://cluster.example:6443';

test('reads back what it writes', () => {
  const credentials = { server, ca: 'CA', cert: 'CERT', key: 'KEY', token: '0123', serverName: 'api' };
  expect(parseKubeconfig(formatKubeconfig('no', credentials))).toEqual(credentials);
});

test.for([
  [{}, { exec: { command: 'sh' } }, 'exec'],
  [{}, { 'auth-provider': { name: 'oidc' } }, 'auth-provider'],
  [{}, { tokenFile: 'token.txt' }, 'tokenFile'],
  [{}, { 'client-key': 'key.pem' }, 'client-key'],
  [{ 'certificate-authority': 'ca.pem' }, {}, 'certificate-authority'],
] as const)('refuses what is not inline: %j %j', ([cluster, user, field]) => {
  expect(() => parseKubeconfig(kubeconfigOf('x', { server, ...cluster }, user))).toThrow(`uses "${field}"`);
});

test('adds a missing scheme, and refuses an empty or plain-HTTP server', () => {
  const read = (address: string) => parseKubeconfig(kubeconfigOf('x', { server: address }, {})).server;
  expect(read('cluster.example:6443')).toBe(server);
  expect(() => read('')).toThrow('names no server');
  expect(() => read('http://cluster.example')).toThrow('not an https address');
});

test.for(['https://127.0.0.1:6443', 'https://localhost', 'https://[::1]:6443'])(
  'never gives Argo CD the loopback address %s',
  (address) => {
    expect(() => renderClusterSecret({ metadata: { name: 'x' }, credentials: { server: address } })).toThrow(
      'is loopback',
    );
  },
);

test('quotes nothing of a kubeconfig that it cannot parse', () => {
  expect(() => parseKubeconfig('token: [hunter2')).toThrow(/^the kubeconfig is not a YAML mapping$/);
});
