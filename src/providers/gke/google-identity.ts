// The operator's own Google identity: a credentials file, or else the metadata server.
import { readFile } from 'node:fs/promises';
import type { AuthClient } from 'google-auth-library';
import pRetry from 'p-retry';
import type { Environment } from '../../system/environment.ts';
import { messageOf } from '../../system/errors.ts';
import { within } from '../../system/wait.ts';
import { TerminalError } from '../provider.ts';

/** GKE knows the caller by e-mail address only with the second scope. */
const scopes = ['https://www.googleapis.com/auth/cloud-platform', 'https://www.googleapis.com/auth/userinfo.email'];

/** Gives an access token, which the library renews before it expires. `send` reaches Google's token endpoint. */
export function googleIdentity(env: Environment, send: typeof fetch = fetch): () => Promise<string> {
  let client: AuthClient | undefined;
  return async () => {
    const known = (client ??= await clientFor(env.GOOGLE_APPLICATION_CREDENTIALS, send));
    try {
      // The library gives the metadata server three seconds, which a busy machine can miss.
      const asked = pRetry(() => known.getAccessToken(), {
        minTimeout: 100,
        retries: 4,
        shouldRetry: ({ error }) => error.message.includes('aborted'),
      });
      const { token } = await within(18_000, 'Google', asked);
      if (!token) throw new Error('the answer had none');
      return token;
    } catch (error) {
      throw new Error(
        `the operator got no Google token (${messageOf(error)}). Give its ServiceAccount a Workload Identity, or set GOOGLE_APPLICATION_CREDENTIALS`,
      );
    }
  };
}

async function clientFor(file: string | undefined, send: typeof fetch): Promise<AuthClient> {
  const { Compute, GoogleAuth } = await import('google-auth-library');
  if (!file) return new Compute();
  try {
    const credentials = JSON.parse(await readFile(file, 'utf8')) as object;
    return new GoogleAuth({ scopes }).fromJSON(credentials, { transporterOptions: { fetchImplementation: send } });
  } catch {
    // The error itself might quote the file.
    throw new TerminalError(
      `GOOGLE_APPLICATION_CREDENTIALS (${file}) is neither a service account's key nor a user's default credentials`,
    );
  }
}
