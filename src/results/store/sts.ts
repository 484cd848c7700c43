// Temporary keys for the store: a run's, which reach only its own artifacts, and the operator's under a web identity.
import { readFile } from 'node:fs/promises';
import { artifactPrefix, type StoreConfig } from '../../api/config/store.ts';
import { formatDuration, minute, parseDuration, second } from '../../api/duration.ts';
import { type ExperimentSpec, timeoutOf } from '../../api/experiment/experiment.ts';
import { readText } from '../../kube/transport.ts';
import { messageOf } from '../../system/errors.ts';
import { answerIn, type Keys, send, type Sender, StoreError } from './s3.ts';

export type SessionRequest = { name: string; roleArn?: string; lifetimeMs: number; policy?: object };

/** A run's session starts with its workflow, and cannot be renewed. */
export function runSession(config: StoreConfig, uid: string, spec: ExperimentSpec): SessionRequest {
  const { maxSession, roleArn = config.webIdentity?.roleArn } = config.artifacts;
  const needed = timeoutOf(spec, 'workflow') + timeoutOf(spec, 'teardown');
  const lifetimeMs = Math.max(15 * minute, Math.min(needed, parseDuration(maxSession)));
  return { name: `petri-${uid}`, roleArn, lifetimeMs, policy: sessionPolicy(config, uid, roleArn?.split(':')[1]) };
}

/**
 * Signs the request with the sender's keys or, under a web identity, sends the token. AWS lets a role that was assumed
 * with another role's keys last an hour at most, and sets no such limit on one that was assumed with a token.
 */
export async function assumeRole(
  { endpoint, artifacts, webIdentity }: StoreConfig,
  session: SessionRequest,
  sender: Sender,
  signal?: AbortSignal,
): Promise<Keys> {
  const action = webIdentity ? 'AssumeRoleWithWebIdentity' : 'AssumeRole';
  const form = new URLSearchParams({
    Action: action,
    Version: '2011-06-15',
    RoleSessionName: session.name,
    DurationSeconds: `${Math.ceil(session.lifetimeMs / second)}`,
    ...(session.policy && { Policy: JSON.stringify(session.policy) }),
    ...(session.roleArn && { RoleArn: session.roleArn }),
    ...(webIdentity && { WebIdentityToken: await tokenIn(webIdentity.tokenFile) }),
  });
  const url = new URL(artifacts.stsEndpoint ?? stsBeside(endpoint, sender.region));
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const request = { method: 'POST', service: 'sts', url, headers, body: form.toString(), signal } as const;
  const response = await send(request, sender).catch((error: unknown) => {
    if (!(error instanceof StoreError) || !error.code || error.passing) throw error;
    throw new StoreError(
      `${action} failed: ${error.message.replace(/\.$/, '')}. ${adviceOn(error, session)}`,
      error.code,
    );
  });
  const given = answerIn(await readText(response))[`${action}Result`]?.Credentials;
  const { AccessKeyId: accessKey, SecretAccessKey: secretKey, SessionToken: sessionToken } = given ?? {};
  if (accessKey && secretKey && sessionToken) return { accessKey, secretKey, sessionToken };
  throw new StoreError(`${action} gave no session. ${withoutSts}`, 'NoSession');
}

const withoutSts = 'For a store without STS, set store.artifacts.secret.';

/** AWS has STS at an address of its own. MinIO and Ceph serve it beside S3. */
function stsBeside(endpoint: string, region: string): string {
  const [domain] = /\.amazonaws\.com(\.cn)?$/.exec(new URL(endpoint).hostname) ?? [];
  return domain ? `https://sts.${region}${domain}` : endpoint;
}

function adviceOn({ message, code }: StoreError, { roleArn, lifetimeMs }: SessionRequest): string {
  if (/DurationSeconds/i.test(message))
    return (
      `The run's workflow and teardown may take ${formatDuration(lifetimeMs)}. Raise the MaxSessionDuration of ${roleArn}, ` +
      'which is one hour by default, or shorten timeouts.workflow, or say in store.artifacts.maxSession what the role allows.'
    );
  if (/RoleArn/i.test(message) && !roleArn) return 'Name a role in store.artifacts.roleArn.';
  return roleArn && /AccessDenied|IdentityToken/.test(code ?? '')
    ? `Check the trust policy of ${roleArn}.`
    : withoutSts;
}

/** Read for each call, since the kubelet replaces it. */
async function tokenIn(file: string): Promise<string> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new StoreError(`the token of store.webIdentity cannot be read: ${messageOf(error)}`, 'NoKeys');
  });
  return text.trim();
}

/** A session may do only what both its role and this policy allow. */
function sessionPolicy({ bucket, kmsKeyArn }: StoreConfig, uid: string, partition = 'aws'): object {
  const arn = `arn:${partition}:s3:::${bucket}`;
  const own = `${artifactPrefix(uid)}*`;
  const writes = ['s3:PutObject', 's3:AbortMultipartUpload', 's3:ListMultipartUploadParts'];
  const allow = (Action: string[], resource: string): object => ({ Effect: 'Allow', Action, Resource: [resource] });
  return {
    Version: '2012-10-17',
    Statement: [
      allow(['s3:GetObject', ...writes], `${arn}/${own}`),
      { ...allow(['s3:ListBucket'], arn), Condition: { StringLike: { 's3:prefix': [own] } } },
      ...(kmsKeyArn ? [allow(['kms:GenerateDataKey', 'kms:Decrypt'], kmsKeyArn)] : []),
    ],
  };
}
