// The operator's baseline: every write of one real run, recorded, and sent again with no watching, reading or waiting.
import { shortHash } from '../src/api/names.ts';
import { Kube } from '../src/kube/client.ts';
import { hasStatus } from '../src/kube/errors.ts';
import type { Request, Transport } from '../src/kube/transport.ts';
import { startStandIns } from '../test/support/argo-stand-ins.ts';
import { manifestOf, target } from '../test/support/experiments.ts';
import { FaultProxy } from '../test/support/fault-proxy.ts';
import type { TestHub } from '../test/support/test-hub.ts';

export const onHub = { targets: [target('app', 'hub')] };

export type Script = { length: number; play(transport: Transport, name: string): Promise<void> };

const recordedName = 'recorded';

/** The writes are those of the user, the operator and the stand-ins. Stand-ins of the hub's own must not be running. */
export async function recordScript(hub: TestHub): Promise<Script> {
  const proxy = new FaultProxy(hub.server.credentials);
  const connection = await proxy.listen();
  const kube = new Kube(connection);
  const [standIns, operator] = await Promise.all([
    startStandIns(kube),
    hub.operator({ sweepEvery: '0s' }, { connection }),
  ]);
  const { metadata } = await hub.closed(await kube.create(manifestOf(recordedName, onHub) as never));
  await Promise.all([operator.stop(), standIns.stop()]);
  kube.close();
  proxy.sever();

  const writes = proxy.writes.filter(({ status }) => status < 300);
  const template = JSON.stringify(
    writes.map(({ method, path, contentType, body }) => ({
      method,
      path,
      contentType,
      body: body ? withoutPreconditions(JSON.parse(body)) : undefined,
    })),
  );
  return {
    length: writes.length,
    async play(transport, name) {
      const text = template.replaceAll(recordedName, name).replaceAll(shortHash(metadata.uid), shortHash(name));
      for (const request of JSON.parse(text) as Request[]) {
        await transport.json(request).catch((error: unknown) => {
          if (!hasStatus(error, 404) || request.method !== 'DELETE') throw error;
        });
      }
    },
  };
}

/** A replay has UIDs and versions of its own. */
function withoutPreconditions(body: { metadata?: object; preconditions?: object }): object {
  const metadata = body.metadata && {
    ...body.metadata,
    uid: undefined,
    resourceVersion: undefined,
    managedFields: undefined,
  };
  return { ...body, metadata, preconditions: undefined };
}
