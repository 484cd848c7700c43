import { expect, test } from 'vitest';
import { isHopelessPull } from './image-pulls.ts';

const failure = (cause: string) => `ErrImagePull: failed to resolve reference "example.com/web:1": ${cause}`;

test.each([
  [failure('example.com/web:1: not found'), true, true],
  [
    failure('failed with status code [manifests 1]: 503 The lab is offline, and this image is not in its cache'),
    true,
    true,
  ],
  ['InvalidImageName: Failed to apply default image tag "Web:"', true, true],
  [failure('pull access denied, repository does not exist or may require authorization'), false, true],
  [failure('unexpected status from HEAD request to https://example.com/v2/web: 429 Too Many Requests'), false, false],
  [failure('dial tcp: i/o timeout'), false, false],
  ['CreateContainerConfigError: secret "db" not found', false, false],
])('%s: hopeless at once is %s, and after a minute %s', (text, atOnce, later) => {
  expect([isHopelessPull(text, 0), isHopelessPull(text, 60_000)]).toEqual([atOnce, later]);
});
