import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { specWith, template } from '../../test/support/comparisons.ts';
import { experimentWith, tarball } from '../../test/support/result-samples.ts';
import { resultOf as comparisonResultOf } from '../analysis/result.ts';
import type { Comparison } from '../api/comparison/comparison.ts';
import { ArtifactMasker } from './collect/mask-artifact.ts';
import { maskComparison } from './mask-comparison.ts';
import { maskResult } from './mask-result.ts';
import { resultOf, withStatus } from './record.ts';

function deploying(source: object, params: object, parameters: object[] = []) {
  return experimentWith({
    targets: [{ name: 'app', cluster: { type: 'local' }, components: [{ app: 'web', params }] }],
    bundle: { components: [{ name: 'web', spec: { parameters, sources: [source] } }] },
  });
}

test('provenance names the source that ran, with given values and defaults in place of placeholders', () => {
  const source = {
    repoURL: 'https://git.example/web',
    path: '$(params.build)/$$(params.x)',
    targetRevision: '$(params.ref)',
  };
  const { targets } = resultOf(deploying(source, { build: 'old' }, [{ name: 'ref', default: 'v2' }]));
  expect(targets[0]!.components[0]!.sources).toMatchObject([{ path: 'old/$(params.x)', targetRevision: 'v2' }]);
});

test('a credential that fills a placeholder stays out of provenance', () => {
  const source = { repoURL: 'https://charts.example/$(params.token)/stable', chart: 'web' };
  expect(JSON.stringify(resultOf(deploying(source, { token: 'fake-1111' })))).not.toContain('fake-1111');
});

test("masking leaves a result's figures, names and paths, whatever a Secret holds", () => {
  const result = {
    ...resultOf(experimentWith()),
    metrics: { orders: 123_456, first_token: 12 },
    outputs: { first_token: '12', login: 'as c0rrect-horse', token: 'made-by-a-step' },
    logs: [{ kind: 'step' as const, name: 'orders', path: 'logs/steps/orders.log', bytes: 1 }],
    breaches: ['the script threw: c0rrect-horse'],
  };
  expect(maskResult(result, ['orders', 'trial', '123456', 'Pending', 'c0rrect-horse'])).toEqual({
    ...result,
    outputs: { first_token: '12', login: 'as [redacted]', token: '[redacted]' },
    breaches: ['the script threw: [redacted]'],
  });
});

test("a later status does not bring back a Secret's value in the workflow's message", () => {
  const workflowStatus = { name: 'w', phase: 'Failed', message: 'step "a" failed: c0rrect-horse' };
  const experiment = experimentWith(
    {},
    { phase: 'Failed', message: `Failed: ${workflowStatus.message}`, workflowStatus },
  );
  const collected = maskResult(resultOf(experiment), ['c0rrect-horse']);
  expect(withStatus(collected, experiment)).toMatchObject({
    message: 'Failed: step "a" failed: [redacted]',
    workflow: { message: 'step "a" failed: [redacted]' },
  });
});

test("a comparison masks its variants' credentials, and what its trials found in Secrets", () => {
  const spec = specWith({
    variants: [
      { name: 'a', workflowParams: { 'api-token': 'fake-1111' } },
      { name: 'b', workflowParams: { login: 'fake-2222' } },
    ],
  });
  const trial = experimentWith({ ...template, workflow: { template: 'noop', params: { login: 'fake-2222' } } });
  const trials = [{ number: 1, round: 1, variant: 'b', experiment: 'b-1', uid: trial.metadata.uid }];
  const comparison = { ...trial, kind: 'Comparison', spec, status: { trials } } as unknown as Comparison;
  const saved = [maskResult(resultOf(trial), ['fake-2222'])];
  expect(JSON.stringify(maskComparison(comparisonResultOf(comparison), comparison, saved))).not.toContain('fake-');
});

test('an archive is rewritten without secret values, and a binary file in it keeps its length', async () => {
  const masker = new ArtifactMasker(['c0rrect-horse']);
  const archive = tarball(
    { path: 'a.txt', content: 'is c0rrect-horse.' },
    { path: 'b.bin', content: '\0c0rrect-horse\0' },
  );
  const expected = tarball(
    { path: 'a.txt', content: 'is [redacted].' },
    { path: 'b.bin', content: '\0*************\0' },
  );
  expect(gunzipSync((await masker.mask(archive))!).equals(gunzipSync(expected))).toBe(true);
});

test('an artifact that holds no secret value keeps its bytes', async () => {
  const archive = tarball({ path: 'a.csv', content: 'tokens,pass\n5432,1\nmax_token: 4096\n' });
  expect(await new ArtifactMasker(['5432', '1', 'c0rrect-horse']).mask(archive)).toBe(archive);
});
