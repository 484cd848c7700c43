import { expect, test } from 'vitest';
import { redactAll, redactor } from './redact.ts';

const redact = redactor(['s3cr3t-value', 'test']);

test.each([
  ['key=s3cr3t-value;', 'key=[redacted];'],
  ['clone https://me:pw@git.example/a', 'clone https://[redacted]@git.example/a'],
  ['https://ghp_abc123@git.example', 'https://[redacted]@git.example'],
  ['redis://:pw@cache:6379', 'redis://[redacted]@cache:6379'],
  ['Authorization: Bearer abcdefgh12345', 'Authorization: Bearer [redacted]'],
  ['token eyJhbGciOiJSUzI1.eyJhdWQiOlsi.c2lnbmF0dXJl end', 'token [redacted] end'],
  ['a\n-----BEGIN EC PRIVATE KEY-----\nAAAA\nBB==\n-----END EC PRIVATE KEY-----\nb', 'a\n[redacted]\nb'],
  ['"client-key-data": "LS0tLS1CRUdJTiBSU0EgUFJJ"', '"client-key-data": "[redacted]"'],
])('hides the credential in %j', (text, expected) => {
  expect(redact(text)).toBe(expected);
  expect(redact(expected)).toBe(expected);
});

test.each([
  'a test word',
  'ssh://git@git.example/a',
  'postgres://app:$PASSWORD@db',
  'http://web:8080/a@b',
  'me@example.org',
])('leaves %j alone', (text) => expect(redact(text)).toBe(text));

test('reaches every string of a value', () => {
  expect(redactAll({ a: [{ b: 's3cr3t-value' }], n: 1 }, redact)).toEqual({ a: [{ b: '[redacted]' }], n: 1 });
});

test('hides a value in JSON, in a URL and within base64', () => {
  const value = 'p@ss "word"/1';
  const hide = redactor([value]);
  expect(hide(JSON.stringify({ a: value }))).toBe('{"a":"[redacted]"}');
  expect(hide(`/?a=${encodeURIComponent(value)}`)).toBe('/?a=[redacted]');
  for (const user of ['a', 'ab', 'abc']) expect(hide(btoa(`${user}:${value}`))).toMatch(/^.{0,6}\[redacted\].{0,4}$/);
});

test('hides a short word only where it stands alone, and a common value only beside its name', () => {
  const hide = redactor(['hunter', '5432', 'admin', '123456']);
  expect(hide('hunter hunters 123456 0.123456 91234567')).toBe('[redacted] hunters [redacted] 0.123456 91234567');
  expect(hide('5432 requests to /admin, password=admin')).toBe('5432 requests to /admin, password=[redacted]');
});
