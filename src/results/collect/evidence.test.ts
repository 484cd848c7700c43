import { expect, test } from 'vitest';
import { imageDigestsOf } from './evidence.ts';

test('an image that one node pulled and another had loaded does not look like two images under one name', () => {
  const [manifest, configuration] = ['a', 'b'].map((digit) => `sha256:${digit.repeat(64)}`);
  const pods = [`example/redis@${manifest}`, configuration].map((imageID) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'redis' },
    status: { containerStatuses: [{ name: 'main', image: 'example/redis', imageID }] },
  }));
  expect(imageDigestsOf(pods)).toEqual({ 'example/redis': manifest, 'example/redis (preloaded)': configuration });
});
