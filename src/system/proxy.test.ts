import { expect, it } from 'vitest';
import { proxyFor } from './proxy.ts';

it.each([
  ['https://ghcr.io', '', true],
  ['http://ghcr.io', '', false],
  ['https://localhost:5000', '', false],
  ['https://ghcr.io', '*', false],
  ['https://images.corp.test', 'other.test, .corp.test', false],
  ['https://images.corp.test', 'corp.test', false],
  ['https://notcorp.test', 'corp.test', true],
  ['https://corp.test:5000', 'corp.test:5000', false],
  ['https://corp.test:5001', 'corp.test:5000', true],
  ['https://10.1.2.3', '10.0.0.0/8', false],
  ['https://11.1.2.3', '10.0.0.0/8,10.0.0.0/99', true],
])('with only HTTPS_PROXY set, %s with NO_PROXY=%s is proxied: %s', (url, NO_PROXY, proxied) => {
  const proxy = proxyFor(new URL(url), { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY });
  expect(proxy?.href).toBe(proxied ? 'http://proxy.test:3128/' : undefined);
});
