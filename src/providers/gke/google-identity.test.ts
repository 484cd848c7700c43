import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startGoogle } from '../../../test/support/stand-ins/google.ts';
import { googleIdentity } from './google-identity.ts';

async function standIn(lifeSeconds?: number) {
  const folder = await mkdtemp(join(tmpdir(), 'petri-google-'));
  let issued = 0;
  const google = await startGoogle(folder, () => `token-${++issued}`, lifeSeconds);
  onTestFinished(() => rm(folder, { recursive: true }).finally(() => google.close()));
  return google;
}

it("signs in with a service account's key, once for as long as the token lasts", async () => {
  const google = await standIn();
  const token = googleIdentity({ GOOGLE_APPLICATION_CREDENTIALS: google.keyFile }, google.send);
  expect([await token(), await token()]).toEqual(['token-1', 'token-1']);
  expect(google.requests).toEqual(['/token']);
});

it('asks the metadata server where there is no file, and again when the token is about to expire', async () => {
  const google = await standIn(30);
  const token = googleIdentity({});
  expect([await token(), await token()]).toEqual(['token-1', 'token-2']);
  expect(google.requests[0]).toBe('/computeMetadata/v1/instance/service-accounts/default/token');
});

it("takes a user's default credentials, and says what to do where they are refused", async () => {
  const { keyFile, send } = await standIn();
  const env = { GOOGLE_APPLICATION_CREDENTIALS: keyFile };
  const user = {
    type: 'authorized_user',
    client_id: 'a',
    client_secret: 'b',
  };
  await writeFile(env.GOOGLE_APPLICATION_CREDENTIALS, JSON.stringify({ ...user, refresh_token: 'refresh' }));
  expect(await googleIdentity(env, send)()).toBe('token-1');
  await writeFile(env.GOOGLE_APPLICATION_CREDENTIALS, JSON.stringify({ ...user, refresh_token: 'revoked' }));
  await expect(googleIdentity(env, send)()).rejects.toThrow(/401.*Workload Identity/);
});

it('does not quote a file that it cannot read', async () => {
  const { keyFile, send } = await standIn();
  const env = { GOOGLE_APPLICATION_CREDENTIALS: keyFile };
  await writeFile(env.GOOGLE_APPLICATION_CREDENTIALS, 'hunter2');
  const message = await googleIdentity(env, send)().catch((error: Error) => error.message);
  expect(message).toContain('is neither');
  expect(message).not.toContain('hunter2');
});
