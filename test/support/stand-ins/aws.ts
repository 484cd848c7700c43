// AWS's own rules for STS and S3, in front of a real MinIO, which has none of them.
import { once } from 'node:events';
import { createServer, type IncomingMessage, request as pass, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { send } from '../../../src/results/store/s3.ts';
import type { Minio } from '../minio.ts';

export type Account = {
  /** The role's MaxSessionDuration. */
  maxSessionSeconds: number;
  mayListBucket: boolean;
  /** The bucket's policy denies a write under any other key. */
  kmsKeyArn?: string;
  /** The one token that the role's trust policy accepts. */
  token?: string;
};

export async function startAws(minio: Minio, account: Account) {
  /** By access key, the policy of each session. */
  const sessions = new Map<string, string | null>();
  const refuse = (response: ServerResponse, status: number, code: string, message: string) =>
    void response.writeHead(status).end(`<Error><Code>${code}</Code><Message>${message}</Message></Error>`);
  const keyOf = ({ headers }: IncomingMessage) => /Credential=([^/]+)/.exec(headers.authorization ?? '')?.[1] ?? '';

  async function sts(request: IncomingMessage, response: ServerResponse) {
    const form = new URLSearchParams(await text(request));
    const [action, seconds, policy] = [form.get('Action')!, Number(form.get('DurationSeconds')), form.get('Policy')];
    if (!form.get('RoleArn')) return refuse(response, 400, 'ValidationError', "Value null at 'roleArn' failed");
    if (action !== 'AssumeRole' && form.get('WebIdentityToken') !== account.token)
      return refuse(response, 400, 'InvalidIdentityToken', 'No OpenIDConnect provider found');
    const isChained = sessions.has(keyOf(request));
    if (seconds > (isChained ? 3600 : account.maxSessionSeconds))
      return refuse(response, 400, 'ValidationError', 'The requested DurationSeconds exceeds the limit for this role.');
    const statements =
      policy && JSON.parse(policy).Statement.filter((each: object) => !JSON.stringify(each).includes('kms:'));
    const own = new URLSearchParams({ Action: 'AssumeRole', Version: '2011-06-15' });
    if (statements) own.set('Policy', JSON.stringify({ Version: '2012-10-17', Statement: statements }));
    const headers = { 'content-type': 'application/x-www-form-urlencoded' };
    const call = {
      method: 'POST',
      service: 'sts',
      url: new URL(minio.endpoint),
      headers,
      body: own.toString(),
    } as const;
    const answer = await text(await send(call, { keys: minio.keys, region: 'us-east-1', env: {} }));
    sessions.set(/<AccessKeyId>([^<]+)/.exec(answer)![1]!, policy);
    response.end(answer.replaceAll('AssumeRole', action));
  }

  function s3(request: IncomingMessage, response: ServerResponse) {
    const { method, headers, url: path } = request;
    if (account.kmsKeyArn && method === 'PUT') {
      const mayUseKey = sessions.get(keyOf(request))?.includes('kms:GenerateDataKey') ?? true;
      const isAllowed = mayUseKey && headers['x-amz-server-side-encryption-aws-kms-key-id'] === account.kmsKeyArn;
      // MinIO has no KMS here, so the object goes no further.
      return isAllowed ? void response.end() : refuse(response, 403, 'AccessDenied', 'Access Denied');
    }
    const outgoing = pass(minio.endpoint, { method, headers, path }, (answer) => {
      if (answer.statusCode === 404 && !account.mayListBucket) refuse(response, 403, 'AccessDenied', 'Access Denied');
      else answer.pipe(response.writeHead(answer.statusCode!, answer.headers));
    });
    request.pipe(outgoing);
  }

  const server = createServer((request, response) => void (request.url === '/' ? sts : s3)(request, response));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { endpoint, close: () => server.close().closeAllConnections() };
}
