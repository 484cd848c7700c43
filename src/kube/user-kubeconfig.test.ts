import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { parse } from 'yaml';
import { folderWith } from '../../test/support/user-files.ts';
import { userConnection } from './connect.ts';
import { kubeconfigOf } from './kubeconfig.ts';
import { chosenKubeconfig } from './user-kubeconfig.ts';

let root: string;
const files = {
  first: kubeconfigOf('hub', { server: 'https://first.example' }, { token: 'one' }),
  second: kubeconfigOf('hub', { server: 'https://second.example' }, { token: 'two' }),
  'more/other': kubeconfigOf(
    'other',
    { server: 'https://other.example', 'certificate-authority': 'ca.pem' },
    { tokenFile: 'token', exec: { command: './sign-in' } },
  ),
  'more/token': 'three\n',
  mixed: 'current-context: mixed\ncontexts: [{name: mixed, context: {cluster: hub, user: other}}]',
  proxied: kubeconfigOf('hub', { server: 'https://hub.example', 'proxy-url': 'socks5://own.example' }, {}),
  empty: '',
  broken: 'token: [hunter2',
};
beforeEach(() => void (root = folderWith(files)));
const env = (...names: string[]) => ({ KUBECONFIG: names.map((name) => name && join(root, name)).join(':') });

test('skips missing and empty files, and lets the first of a repeated name win', async () => {
  const connection = await userConnection({
    context: 'hub',
    env: env('missing', '', 'empty', 'first', 'second', 'first'),
  });
  expect(connection).toMatchObject({ server: 'https://first.example', token: 'one' });
});

test("takes the first current context, joins entries across files, and reads paths from each file's folder", () => {
  const { clusters, users } = parse(chosenKubeconfig({ env: env('empty', 'mixed', 'second', 'more/other') }));
  expect(clusters[0].cluster).toEqual({ server: 'https://second.example' });
  expect(users[0].user).toEqual({ token: 'three', exec: { command: join(root, 'more/sign-in') } });
});

test('names the cause, and quotes nothing', () => {
  expect(() => chosenKubeconfig({ context: 'nope', env: env('first', 'more/other') })).toThrow('It has: hub, other');
  expect(() => chosenKubeconfig({ env: env('first', 'broken') })).toThrow(
    /broken: the kubeconfig is not a YAML mapping$/,
  );
  expect(() => chosenKubeconfig({ kubeconfig: join(root, 'missing'), env: env('first') })).toThrow('there is no file');
});

test.for([
  ['first', {}, 'http://proxy.example/'],
  ['first', { NO_PROXY: '.example' }, undefined],
  ['proxied', {}, 'socks5://own.example'],
] as const)('reaches the server of %s with %j through %s', async ([file, more, proxy]) => {
  const { proxyUrl } = await userConnection({ env: { ...env(file), HTTPS_PROXY: 'http://proxy.example', ...more } });
  expect(proxyUrl).toBe(proxy);
});
