import { expect, onTestFinished, test } from 'vitest';
import { manifestOf, target } from '../../../test/support/experiments.ts';
import { localDefaults } from '../../api/config/config.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import type { ClusterAccess } from '../../providers/provider.ts';
import type { Kube } from '../../kube/client.ts';
import { Children } from './children.ts';
import type { ExperimentContext } from './context.ts';
import { storedResults } from './results.ts';
import { ExperimentState } from './state.ts';

test("CPU and memory are still sampled after a cluster's credentials are rotated", async () => {
  const config = localDefaults();
  const asked = new Set<unknown>();
  const connect = ({ credentials: { token } }: ClusterAccess) => ({
    transport: { json: async () => (asked.add(token), { items: [] }) },
    async *pages() {},
  });
  const results = storedResults({} as Kube, undefined);
  const context = {
    config,
    connect,
    children: new Children('argocd'),
    disconnect() {},
  } as unknown as ExperimentContext;
  const run = new ExperimentState(context, results, 'u');
  const signIn = (token: string) => run.reached('app', { credentials: { token } } as ClusterAccess);
  const manifest = manifestOf('run', { targets: [target('app', 'local', { observability: { enabled: true } })] });
  onTestFinished(() => results.forget('u'));

  signIn('old');
  results.measure({ ...manifest, metadata: { ...manifest.metadata, uid: 'u' } } as Experiment, run);
  signIn('new');
  await expect.poll(() => [...asked], { timeout: 20_000 }).toEqual(['old', 'new']);
});
