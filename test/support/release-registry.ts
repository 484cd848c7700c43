// A stand-in for the registry of Argo's release images, and for a page of downloads, on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { create } from 'tar';
import { architecture } from '../../src/local-hub/images/assemble.ts';
import { digestOf } from '../../src/local-hub/images/layer.ts';
import { argoWorkflowsVersion } from '../../src/local-hub/tools/argo-workflows.ts';

export type ReleaseRegistry = Awaited<ReturnType<typeof startReleaseRegistry>>;

/** `programs` is a folder with `workflow-controller` and `argoexec`. */
export async function startReleaseRegistry(programs: string) {
  /** By the last part of its URL. A test may swap the bytes. */
  const content = new Map<string, Buffer>();
  const add = (bytes: Buffer) => (content.set(digestOf(bytes), bytes), digestOf(bytes));
  const json = (value: object) => Buffer.from(JSON.stringify(value));
  const layers: Record<string, string> = {};
  for (const name of ['workflow-controller', 'argoexec']) {
    layers[name] = add(await buffer(create({ cwd: programs, prefix: 'bin', gzip: true, follow: true }, [name])));
    const digest = add(
      json({ layers: [{ digest: digestOf(json({ base: 'never needed' })) }, { digest: layers[name] }] }),
    );
    const manifests = [
      { digest: digestOf(json({})), platform: { os: 'windows', architecture } },
      { digest, platform: { os: 'linux', architecture } },
    ];
    content.set(`${name}/manifests/${argoWorkflowsVersion()}`, json({ manifests }));
  }

  const state = { requests: [] as string[], cutAfter: Infinity };
  const server = createServer(({ url = '', headers }, response) => {
    const parts = url.split('/');
    const whole = content.get(parts.slice(-3).join('/')) ?? content.get(parts.at(-1) ?? '');
    const start = Number(/bytes=(\d+)-/.exec(headers.range ?? '')?.[1] ?? 0);
    state.requests.push(`${parts.at(-1)} from ${start}`);
    if (!whole) return void response.writeHead(404).end();
    const bytes = whole.subarray(start);
    response.writeHead(start ? 206 : 200, { 'content-length': bytes.length });
    if (bytes.length <= state.cutAfter) response.end(bytes);
    else response.write(bytes.subarray(0, state.cutAfter), () => setTimeout(() => response.destroy(), 50));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return Object.assign(state, { host, content, layers, close: () => server.close().closeAllConnections() });
}
