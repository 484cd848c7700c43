// The command line's part of `spec.workflow.secrets`: it reads the values, and sends them beside the manifest.
import { commandSecretName, commandSecretType, type WorkflowSecret } from '../../api/experiment/workflow-secrets.ts';
import { isCredentialName } from '../../api/masking/credential-names.ts';
import { replaceInFields } from '../../api/masking/mask-manifest.ts';
import { redacted } from '../../api/masking/redact.ts';
import { experimentSpecOf, type RunManifest } from '../../api/run-manifest.ts';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { type KubeObject, secrets } from '../../kube/objects.ts';
import { InputError, messageOf } from '../../system/errors.ts';
import { fillMasks } from '../rerun/masked-manifest.ts';
import type { Question } from '../session.ts';
import { type Asker, askForSecrets } from './ask-secrets.ts';

/** By the name of the variable that the steps get. */
export type SecretValues = Record<string, string>;

const maxBytes = 2 ** 19;

function fromCommand(manifest: RunManifest): WorkflowSecret[] {
  return (experimentSpecOf(manifest).workflow?.secrets ?? []).filter(({ secretKeyRef }) => !secretKeyRef);
}

export function workflowSecretQuestions(manifest: RunManifest): Question[] {
  return fromCommand(manifest).map(({ name, fromEnv = name }) => ({
    variable: fromEnv,
    what: `the workflow's secret ${name}`,
  }));
}

/** A manifest that was copied out of a result or a plan has masks where its credentials were. */
function refuseMasks(manifest: RunManifest): void {
  const places: string[] = [];
  fillMasks(replaceInFields(manifest, '(masked)', redacted), ({ name, place, field: { text, path } }) => {
    // A script that prints `token: [redacted]` means just that.
    const isValue = text.replace(/^(Bearer|Basic) /, '') === redacted;
    const isParameter = /^(params|workflowParams)$/.test(path.at(-2) ?? '') && path.at(-1) !== 'script';
    if (isCredentialName(name) && (isValue || isParameter)) places.push(`${place} has no value for ${name}`);
    return '';
  });
  if (places.length > 0)
    throw new InputError(
      `${places.join('\n')}\n${redacted} or (masked) stands for a masked value. Write the value itself, or run the result's folder to be asked for the value.`,
    );
}

/** Call it before anything is created. Throws an InputError for a secret that is not given, or is only a mask. */
export async function readSecrets(session: Asker, manifest: RunManifest): Promise<SecretValues> {
  refuseMasks(manifest);
  const answers = await askForSecrets(session, 'The workflow needs secrets.', workflowSecretQuestions(manifest));
  const values = Object.fromEntries(
    fromCommand(manifest).map(({ name, fromEnv = name }) => [name, answers.get(fromEnv) ?? '']),
  );
  if (Buffer.byteLength(Object.values(values).join('')) > maxBytes)
    throw new InputError(`The workflow's secrets may have ${maxBytes / 1024} KiB in all.`);
  return values;
}

function secretFor(name: string, namespace: string | undefined, values: SecretValues): KubeObject {
  const data = Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]),
  );
  return { apiVersion: 'v1', kind: 'Secret', type: commandSecretType, metadata: { name, namespace }, data };
}

function refusal(error: unknown): never {
  if (!hasStatus(error, 403)) throw error;
  throw new InputError(
    `The hub refused the workflow's secrets: ${messageOf(error)}. Ask its admin for the right to create Secrets in that namespace, or for a Secret to name with secretKeyRef.`,
  );
}

/** Finds out that the user may not send secrets, before the run exists. */
export async function checkSecretsAllowed(kube: Kube, namespace: string, values: SecretValues): Promise<void> {
  if (Object.keys(values).length > 0)
    await kube.create(secretFor(commandSecretName(''), namespace, {}), { dryRun: 'All' }).catch(refusal);
}

/** The Experiment, Comparison or Schedule owns the Secret, so Kubernetes deletes the Secret with its owner at the latest. */
export async function sendSecrets(
  kube: Kube,
  { apiVersion, kind, metadata }: KubeObject,
  values: SecretValues,
): Promise<void> {
  const { name, namespace, uid = '' } = metadata;
  const secret = secretFor(commandSecretName(uid), namespace, values);
  secret.metadata.ownerReferences = [{ apiVersion, kind, name, uid }];
  if (Object.keys(values).length > 0) {
    // A Schedule that is run again has a Secret already.
    await kube
      .create(secret)
      .catch((error: unknown) => (hasStatus(error, 409) ? kube.replace(secret) : Promise.reject(error)))
      .catch(refusal);
  } else if (kind === 'Schedule') {
    await kube
      .remove(secrets, secret.metadata)
      .catch((error: unknown) => hasStatus(error, 403) || Promise.reject(error));
  }
}
