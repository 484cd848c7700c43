import { expect, test } from 'vitest';
import { resource } from '../kube/objects.ts';
import { Cache } from './cache.ts';

const at = (version: number, uid = 'one') => ({
  apiVersion: 'v1',
  kind: 'Thing',
  metadata: { name: 'a', uid, resourceVersion: String(version) },
});

function cacheWith(...listed: ReturnType<typeof at>[]) {
  const cache = new Cache(resource('v1', 'Thing'), { index: ({ metadata }) => metadata.uid });
  const list = (version: number, ...objects: ReturnType<typeof at>[]) => {
    cache.take({ type: 'listing' });
    for (const object of objects) cache.take({ type: 'changed', object });
    cache.take({ type: 'synced', resourceVersion: String(version) });
  };
  list(5, ...listed);
  return { cache, list, version: () => cache.get({ name: 'a' })?.metadata.resourceVersion };
}

test('never goes back behind our own write, whatever the watch or a list says later', () => {
  const { cache, list, version } = cacheWith(at(5));
  cache.remember(at(10));
  cache.take({ type: 'changed', object: at(9) });
  list(9);
  expect(version()).toBe('10');
});

test('a late reply does not bring back what the watch saw deleted', () => {
  const { cache, version } = cacheWith();
  cache.take({ type: 'changed', object: at(6) });
  cache.take({ type: 'deleted', object: at(7) });
  cache.remember(at(6));
  expect(version()).toBeUndefined();
});

test('a late event does not bring back what we deleted, nor remove its successor', () => {
  const { cache, version } = cacheWith(at(5));
  cache.forget(at(5));
  cache.take({ type: 'changed', object: at(6) });
  expect(version()).toBeUndefined();
  cache.remember(at(8, 'two'));
  cache.take({ type: 'deleted', object: at(7) });
  expect([cache.indexed('one'), cache.indexed('two')]).toEqual([[], [at(8, 'two')]]);
});

test('follows a server that was restored to an older state', () => {
  const { list, version } = cacheWith(at(5));
  list(3, at(2));
  expect(version()).toBe('2');
});
