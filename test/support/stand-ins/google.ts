// Google's token endpoint and metadata server, on loopback.
import { generateKeyPairSync, verify } from 'node:crypto';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { binding } from '../../../src/providers/inside.ts';
import type { Kube } from '../../../src/kube/client.ts';
import { readText } from '../../../src/kube/transport.ts';

export type Google = {
  /** A service account's key. Use it only with `send`, or the library would call Google. */
  keyFile: string;
  /** Sends any request here. */
  send: typeof fetch;
  requests: string[];
  close(): void;
};

export async function startGoogle(folder: string, token: () => string, lifeSeconds = 3600): Promise<Google> {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const requests: string[] = [];
  async function answer(request: IncomingMessage, response: ServerResponse) {
    const form = new URLSearchParams(await readText(request));
    const [header, claims, signature = ''] = form.get('assertion')?.split('.') ?? [];
    const signed = verify(
      'RSA-SHA256',
      Buffer.from(`${header}.${claims}`),
      publicKey,
      Buffer.from(signature, 'base64url'),
    );
    const known = signed || form.get('refresh_token') === 'refresh' || request.headers['metadata-flavor'] === 'Google';
    requests.push(request.url ?? '');
    response.statusCode = known ? 200 : 401;
    response.setHeaders(new Headers({ 'content-type': 'application/json', 'metadata-flavor': 'Google' }));
    response.end(JSON.stringify(known ? { access_token: token(), expires_in: lifeSeconds } : {}));
  }
  const server = createServer((request, response) => void answer(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const file = join(folder, 'google.json');
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' });
  const account = { type: 'service_account', client_email: 'petri@example.test', private_key: key };
  await writeFile(file, JSON.stringify(account));
  // The library reads the metadata server's address from the process's own environment.
  process.env.GCE_METADATA_HOST = host;
  return {
    keyFile: file,
    send: (url, init) => fetch(`http://${host}${new URL(url as string | URL).pathname}`, init),
    requests,
    close: () => void server.close(),
  };
}

/** A token that the cluster takes for an admin's, as GKE takes Google's. */
export async function adminToken(kube: Kube): Promise<string> {
  const account = { name: 'google', namespace: 'default' };
  await kube.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: account });
  await kube.apply(binding({ name: 'google' }, 'cluster-admin', account));
  const { status } = await kube.transport.json<{ status: { token: string } }>({
    method: 'POST',
    path: '/api/v1/namespaces/default/serviceaccounts/google/token',
    body: { spec: {} },
  });
  return status.token;
}
