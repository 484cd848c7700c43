import { gunzipSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { experimentWith } from '../../../test/support/result-samples.ts';
import { credentialValues, maskManifest } from './mask-manifest.ts';
import { statusMasker } from './mask-status.ts';

const maskedParameter = (name: string, value: string) => maskManifest({ params: { [name]: value } }).params[name];

test.each([
  ['db-password', 'hunter2'],
  ['DB_PASS', 'admin'],
  ['apiKey', '12345678'],
  ['auth.postgresPassword', 'x'],
  ['client-secret', 'two words'],
  ['aws_secret_access_key', 'abc/def+ghi'],
  ['secret-key-base', 'f00d'],
  ['auth-header', 'Bearer abc'],
  ['password', 'pa${ss}word'],
  ['password', 'a$(b)c{{d}}e'],
  ['password', '$ECRET'],
])('the parameter %s=%s is masked', (name, value) => expect(maskedParameter(name, value)).toBe('[redacted]'));

test.each([
  ['max-tokens', '4096'],
  ['token-ttl', '3600'],
  ['secretName', 'db-login'],
  ['auth.existingSecret', 'db-login'],
  ['imagePullSecret', 'registry'],
  ['password-file', '/run/secrets/db'],
  ['cache-key', 'user-profile-v2'],
  ['auth', 'mtls'],
  ['auth.enabled', 'true'],
  ['bypass', 'cache'],
  ['password', ''],
  ['token', '{{workflow.parameters.api-token}}'],
  ['url', 'http://web:8080/items?key=42&page=3'],
  ['headers', 'Accept: application/json\nX-Request-Id: 12345678'],
  ['script', "const token = res.json('token');\nhttp.get(url, { headers: { Authorization: `Bearer ${token}` } });"],
  ['script', 'curl -H "Authorization: Bearer $TOKEN" -u "$USER:$PASSWORD" "$URL"'],
])('the parameter %s=%j stays', (name, value) => expect(maskedParameter(name, value)).toBe(value));

test.each([
  ['X-Api-Key: k-123456\nAccept: text/html', 'X-Api-Key: [redacted]\nAccept: text/html'],
  ['Authorization: Basic dTpw', 'Authorization: Basic [redacted]'],
  ['authorization: Token abcdef', 'authorization: Token [redacted]'],
  ['Cookie: sid=abc123; theme=dark', 'Cookie: [redacted]'],
  ['X-Auth-Token: plainword', 'X-Auth-Token: [redacted]'],
  ['postgres://app:hunter2@db/shop', 'postgres://[redacted]@db/shop'],
  ['http://web/?access_token=abc123&page=2', 'http://web/?access_token=[redacted]&page=2'],
  ['Server=db;User Id=app;Password=hunter2;', 'Server=db;User Id=app;Password=[redacted];'],
  ['{"user":"ann","password":"hunter2"}', '{"user":"ann","password":"[redacted]"}'],
  ["{ headers: { 'X-Api-Key': 'k-123456' } }", "{ headers: { 'X-Api-Key': '[redacted]' } }"],
  ['curl -H "X-Api-Key: k-123456" -u ann:hunter2 web', 'curl -H "X-Api-Key: [redacted]" -u ann:[redacted] web'],
])('only the credential within %j is masked', (text, masked) => expect(maskedParameter('text', text)).toBe(masked));

test('a credential is masked in Helm values, defaults, variables, HTTP headers and packed files', () => {
  const packed = gzipSync("const password = 'five-5555';").toString('base64');
  const masked = maskManifest({
    helm: { values: { auth: { password: 'one-1111', user: 'app' } } },
    parameters: [{ name: 'api-token', default: 'two-2222' }],
    env: [{ name: 'DB_PASSWORD', value: 'three-3333' }],
    http: { headers: [{ name: 'Authorization', value: 'Bearer four-4444' }] },
    binaryData: { 'test.js': packed },
  });
  expect(JSON.stringify(masked)).not.toMatch(/1111|2222|3333|4444/);
  expect(masked.helm.values.auth.user).toBe('app');
  expect(String(gunzipSync(Buffer.from(masked.binaryData['test.js'], 'base64')))).toBe(
    "const password = '[redacted]';",
  );
});

test('a parameter of any name is secret if it is declared so, or fills a credential', () => {
  const manifest = {
    secretParameters: ['licence'],
    env: [{ name: 'API_TOKEN', value: '{{workflow.parameters.ticket}}' }],
    params: { licence: 'L-${one}', ticket: 'T-22', replicas: '3' },
  };
  expect(maskManifest(manifest).params).toEqual({ licence: '[redacted]', ticket: '[redacted]', replicas: '3' });
  expect(credentialValues(manifest)).toEqual(['L-${one}', 'T-22']);
});

test("a Secret's value that is also a name or a figure changes neither", () => {
  const manifest = {
    name: 'orders-service',
    description: 'Places orders.',
    criteria: [{ metric: 'orders', value: 250_000 }],
    params: { replicas: '3', login: 'c0rrect-horse' },
  };
  expect(maskManifest(manifest, ['orders-service', 'orders', '250000', '3', 'c0rrect-horse'])).toEqual({
    ...manifest,
    params: { replicas: '3', login: '[redacted]' },
  });
});

test("a status's messages are masked, and what it froze for deployment is not", () => {
  const experiment = experimentWith({ workflow: { template: 'noop', params: { 'api-token': 'fake-1111' } } });
  const frozen = { configMaps: [{ name: 'c', data: { message: 'fake-1111' } }] };
  const status = { phase: 'Failed', message: 'helm template --set a=fake-1111 failed', frozen } as const;
  expect(statusMasker()(experiment, status)).toEqual({ ...status, message: 'helm template --set a=[redacted] failed' });
});
