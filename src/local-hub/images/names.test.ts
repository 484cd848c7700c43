import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { BadImageName, recipeOf } from './names.ts';

describe("an assembled image's name", () => {
  it('lists its packages, pinned where Petri knows a version, in any order', () => {
    const recipe = { conda: ['curl', 'jq=1.8.2', 'k6=1.2.3'], debian: ['haproxy'], argoexec: false, toxiproxy: false };
    expect(recipeOf('petri.local/k6/jq/deb-haproxy/curl')).toEqual(recipe);
    expect(recipeOf('petri.local/busybox/curl/deb-haproxy/jq/k6:latest')).toEqual(recipe);
  });

  it("takes a tag as its first package's version", () => {
    expect(recipeOf('petri.local/redis-server/jq:7.2').conda).toEqual(['jq=1.8.2', 'redis-server=7.2']);
  });

  it.each([
    ['petri.local/', 'not a package'],
    ['petri.local/--offline', 'not a package'],
    ['petri.local/deb--o', 'not a package'],
    ['petri.local/k6/../jq', 'not a package'],
    ['petri.local/environment.yml', 'not a package'],
    ['petri.local/k6 jq', 'not a package'],
    ['petri.local/k6:edge', 'a tag is a version'],
    ['petri.local/busybox:1.36', 'a tag is a version'],
    ['petri.local/deb-haproxy/jq:2.6', 'a tag is a version'],
    ['petri.local/k6@sha256:00', 'digest'],
    ['petri.local/redis-server/valkey-server', 'an image for each'],
  ])('refuses %s', (name, cause) => {
    expect(() => recipeOf(name)).toThrow(cause);
  });

  it('yields nothing that an installer could take for an option or a path', () => {
    const text = fc.array(fc.constantFrom('deb-', '-', '/', '.', '_', ':', '=', ' ', '*', 'a', 'k6', '1', '\n'));
    const property = fc.property(text, (pieces) => {
      try {
        const { conda, debian } = recipeOf(`petri.local/${pieces.join('')}`);
        return [...conda, ...debian].every((word) => /^[a-z0-9][\w.-]*(=\d[\w.]*)?$/.test(word));
      } catch (error) {
        return error instanceof BadImageName;
      }
    });
    fc.assert(property, { seed: 1, numRuns: 5000 });
  });
});
