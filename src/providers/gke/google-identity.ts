// The operator's own Google identity, found as Google's tools find it: a credentials file, else the metadata server.
import { sign } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import { messageOf } from '../../system/errors.ts';
import { type Environment, TerminalError } from '../provider.ts';

const tokenUri = z.url().default('https://oauth2.googleapis.com/token');
const credentialsFile = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('service_account'),
    client_email: z.string(),
    private_key: z.string(),
    token_uri: tokenUri,
  }),
  z.object({
    type: z.literal('authorized_user'),
    client_id: z.string(),
    client_secret: z.string(),
    refresh_token: z.string(),
    token_uri: tokenUri,
  }),
]);
const granted = z.object({ access_token: z.string(), expires_in: z.number() });

/** GKE knows the caller by e-mail address only with the second scope. */
const scope = 'https://www.googleapis.com/auth/cloud-platform https://www.googleapis.com/auth/userinfo.email';

/** Gives an access token, and keeps it until a minute before it expires. */
export function googleIdentity(env: Environment): () => Promise<string> {
  let token = { value: '', until: 0 };
  return async () => {
    if (Date.now() < token.until) return token.value;
    const file = env.GOOGLE_APPLICATION_CREDENTIALS;
    const request = file ? await grantRequest(file) : metadataRequest(env);
    try {
      const response = await fetch(request, { signal: AbortSignal.timeout(10_000), redirect: 'error' });
      const answer = granted.safeParse(await response.json().catch(() => undefined)).data;
      if (!answer) throw new Error(`it answered ${response.status}`);
      token = { value: answer.access_token, until: Date.now() + (answer.expires_in - 60) * 1000 };
      return token.value;
    } catch (error) {
      throw new Error(
        `the operator got no Google token from ${new URL(request.url).host} (${messageOf(error)}). Give its ServiceAccount a Workload Identity, or set GOOGLE_APPLICATION_CREDENTIALS`,
      );
    }
  };
}

function metadataRequest(env: Environment): Request {
  const host = env.GCE_METADATA_HOST || 'metadata.google.internal';
  return new Request(`http://${host}/computeMetadata/v1/instance/service-accounts/default/token`, {
    headers: { 'Metadata-Flavor': 'Google' },
  });
}

async function grantRequest(file: string): Promise<Request> {
  // No error may quote the file.
  const account = await readFile(file, 'utf8')
    .then((text) => credentialsFile.parse(JSON.parse(text)))
    .catch(() => {
      throw new TerminalError(
        `GOOGLE_APPLICATION_CREDENTIALS (${file}) is neither a service account's key nor a user's default credentials`,
      );
    });
  const post = (form: Record<string, string>): Request =>
    new Request(account.token_uri, { method: 'POST', body: new URLSearchParams(form) });
  if (account.type === 'authorized_user') {
    const { client_id, client_secret, refresh_token } = account;
    return post({ grant_type: 'refresh_token', client_id, client_secret, refresh_token });
  }
  const iat = Math.floor(Date.now() / 1000);
  const claims = { iss: account.client_email, aud: account.token_uri, scope, iat, exp: iat + 3600 };
  const unsigned = [{ alg: 'RS256', typ: 'JWT' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const signature = sign('RSA-SHA256', Buffer.from(unsigned), account.private_key).toString('base64url');
  return post({ grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion: `${unsigned}.${signature}` });
}
