// Carries `spec.workflow.secrets` from the Experiment's namespace into the run's.
import pRetry from 'p-retry';
import { comparisons } from '../api/comparison/comparison.ts';
import { minute } from '../api/duration.ts';
import { type Experiment, type ExperimentSpec, ownerFor } from '../api/experiment/experiment.ts';
import type { StoredMetadata } from '../api/fields.ts';
import { ownerMetadata, runNamespace } from '../api/names.ts';
import type { Problem } from '../api/problems.ts';
import {
  commandSecretName,
  commandSecretType,
  runSecretName,
  type WorkflowSecret,
  workflowSecretLabel,
} from '../api/experiment/workflow-secrets.ts';
import { TerminalError } from '../providers/provider.ts';
import { secretsAdvice } from '../providers/secrets-grant.ts';
import type { Objects } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import { type KubeObject, type Secret, secrets } from '../kube/objects.ts';
import { controllerOf } from './caches.ts';

type Reader = Pick<Objects, 'get'>;
type Owned = { metadata: StoredMetadata & Pick<KubeObject['metadata'], 'ownerReferences'> };

/** The base64 values by variable, and what stood in the way of the others. */
type Values = { data: Record<string, string>; problems: Problem[] };

/** The UID of what `petri run` created. A trial's Comparison may itself belong to a Schedule. */
async function topOwnerUid(hub: Reader, { metadata }: Owned): Promise<string> {
  const owner = controllerOf({ metadata });
  if (owner?.kind !== 'Comparison') return owner?.uid ?? metadata.uid;
  const comparison = await hub.get(comparisons, { namespace: metadata.namespace, name: owner.name });
  return (comparison && controllerOf(comparison)?.uid) ?? owner.uid;
}

/** The command line creates its Secret just after the Experiment, which has to exist in order to own the Secret. */
async function commandSecret(hub: Reader, { metadata }: Owned): Promise<Secret | undefined> {
  const { namespace, creationTimestamp } = metadata;
  const name = commandSecretName(await topOwnerUid(hub, { metadata }));
  const read = async (): Promise<Secret | undefined> => {
    const secret = await hub.get(secrets, { namespace, name });
    if (secret || Date.now() - Date.parse(creationTimestamp) > minute / 2)
      return secret?.type === commandSecretType ? secret : undefined;
    throw new Error('the command line has not yet sent the values of spec.workflow.secrets');
  };
  return pRetry(read, { retries: 5, minTimeout: 30, shouldRetry: ({ error }) => !hasStatus(error, 403) });
}

/** A missing Secret and a forbidden one get the same message, so that an author learns nothing of others' Secrets. */
async function referencedValue(
  hub: Reader,
  namespace: string,
  { name, key }: NonNullable<WorkflowSecret['secretKeyRef']>,
): Promise<{ value?: string; problem: string }> {
  const secret = await hub.get(secrets, { namespace, name });
  if (secret?.metadata.labels?.[workflowSecretLabel] !== 'true') {
    const command = `kubectl label secret ${name} -n ${namespace} ${workflowSecretLabel}=true`;
    return {
      problem: `the namespace "${namespace}" has no Secret "${name}" that workflows may use. Its owner allows that with: ${command}`,
    };
  }
  // Anyone who may create a Secret can have Kubernetes fill it with any ServiceAccount's token.
  if (secret.type === 'kubernetes.io/service-account-token')
    return { problem: `the Secret "${name}" is a ServiceAccount's token, which no workflow may take` };
  return { value: secret.data?.[key], problem: `the Secret "${name}" has no key "${key}"` };
}

async function valuesOf(hub: Reader, owner: Owned, { workflow }: Pick<ExperimentSpec, 'workflow'>): Promise<Values> {
  const wanted = workflow?.secrets ?? [];
  const sent = wanted.some(({ secretKeyRef }) => !secretKeyRef) ? await commandSecret(hub, owner) : undefined;
  const values: Values = { data: {}, problems: [] };
  for (const [index, { name, fromEnv = name, secretKeyRef }] of wanted.entries()) {
    const { value, problem } = secretKeyRef
      ? await referencedValue(hub, owner.metadata.namespace, secretKeyRef)
      : {
          value: sent?.data?.[name],
          problem: `${fromEnv} is read from the environment of \`petri run\`, and no value came. With kubectl, use secretKeyRef`,
        };
    if (value === undefined) values.problems.push({ path: ['spec', 'workflow', 'secrets', index], message: problem });
    else values.data[name] = value;
  }
  return values;
}

/** For admission, so that no cluster is created for a workflow that cannot have its secrets. */
export async function workflowSecretProblems(
  hub: Reader,
  owner: Owned,
  spec: Pick<ExperimentSpec, 'workflow'>,
): Promise<Problem[]> {
  try {
    return (await valuesOf(hub, owner, spec)).problems;
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return [{ path: ['spec', 'workflow', 'secrets'], message: secretsAdvice(owner.metadata.namespace) }];
  }
}

/** The Secret that the steps' variables refer to. It goes with the run's namespace. */
export async function runSecrets(hub: Reader, experiment: Experiment): Promise<KubeObject[]> {
  if (!experiment.spec.workflow?.secrets?.length) return [];
  const { data, problems } = await valuesOf(hub, experiment, experiment.spec);
  if (problems[0]) throw new TerminalError(problems[0].message);
  const owner = ownerFor(experiment);
  const metadata = { name: runSecretName, namespace: runNamespace(owner), ...ownerMetadata(owner) };
  return [{ apiVersion: 'v1', kind: 'Secret', metadata, data }];
}

/** Deletes what the command line sent for an Experiment or a Comparison that has ended, whose record stays. */
export async function removeCommandSecret(
  hub: Pick<Objects, 'remove'>,
  { namespace, uid }: StoredMetadata,
  { workflow }: Pick<ExperimentSpec, 'workflow'>,
): Promise<void> {
  if (workflow?.secrets?.some(({ secretKeyRef }) => !secretKeyRef))
    await hub.remove(secrets, { namespace, name: commandSecretName(uid) }).catch((error: unknown) => {
      // Admission has refused such a run, and the Secret goes with the record that owns it.
      if (!hasStatus(error, 403)) throw error;
    });
}
