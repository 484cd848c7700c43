// `spec.workflow.secrets` through the real operator and a real API server, with stand-ins for Argo.
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Experiment } from '../../src/api/experiment/experiment.ts';
import { commandSecretName, runSecretName, workflowSecretLabel } from '../../src/api/experiment/workflow-secrets.ts';
import { sendSecrets } from '../../src/client/secrets/workflow-secrets.ts';
import { secrets, secretValue } from '../../src/kube/objects.ts';
import type { Operator } from '../../src/operator/operator.ts';
import { workflows } from '../../src/workflows/workflow.ts';
import { startTestHub, type TestHub } from '../support/test-hub.ts';

let hub: TestHub;
let operator: Operator;

beforeAll(async () => {
  hub = await startTestHub();
  operator = await hub.operator();
  for (const [name, labels] of Object.entries({ offered: { [workflowSecretLabel]: 'true' }, private: {} })) {
    const metadata = { name, namespace: 'default', labels };
    await hub.kube.create({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { key: 'fake-2222' } });
  }
});

afterAll(async () => {
  await operator?.stop(0);
  await hub?.stop();
});

const taking = (name: string, ...wanted: object[]) =>
  hub.create(name, { workflow: { template: 'noop', secrets: wanted } });

const sentFor = ({ metadata }: Experiment) =>
  hub.kube.get(secrets, { namespace: metadata.namespace, name: commandSecretName(metadata.uid) });

test('steps get each secret by reference, and what the command sent goes when the run ends', async () => {
  hub.standIns.withhold('login', 'run');
  const experiment = await taking(
    'login',
    { name: 'TOKEN' },
    { name: 'KEY', secretKeyRef: { name: 'offered', key: 'key' } },
  );
  await sendSecrets(hub.kube, experiment, { TOKEN: 'fake-1111' });
  const running = (await hub.until(experiment, ({ status }) => status?.workflowStatus?.phase === 'Running'))!;
  const { namespace, workflowStatus } = running.status!;
  const given = (await hub.kube.get(secrets, { namespace, name: runSecretName }))!;
  expect([secretValue(given, 'TOKEN'), secretValue(given, 'KEY')]).toEqual(['fake-1111', 'fake-2222']);
  const workflow = await hub.kube.get(workflows, { namespace, name: workflowStatus!.name });
  expect(JSON.stringify(workflow)).toContain(runSecretName);
  expect(JSON.stringify([workflow, running])).not.toContain('fake-');

  hub.standIns.resume('login');
  expect((await hub.closed(experiment)).status!.verdict).toBe('passed');
  expect(await sentFor(experiment)).toBeUndefined();
});

test.each([
  ['unlabelled', { name: 'private', key: 'key' }, 'has no Secret "private" that workflows may use'],
  ['absent', { name: 'absent', key: 'key' }, 'has no Secret "absent" that workflows may use'],
  ['keyless', { name: 'offered', key: 'other' }, 'has no key "other"'],
])('a run is refused before anything is created where its Secret is %s', async (name, secretKeyRef, message) => {
  const { status } = await hub.closed(await taking(name, { name: 'KEY', secretKeyRef }));
  expect(status!.message).toContain(message);
  expect(status!.timeline!.admitted).toBeUndefined();
});
