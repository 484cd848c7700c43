// Experiments and archives for the tests of workflows and results.
import { randomUUID } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { Header, type HeaderData } from 'tar';
import { type Experiment, experimentSpec } from '../../src/api/experiment/experiment.ts';
import { apiVersion } from '../../src/api/names.ts';

export function experimentWith(spec: object = {}, status?: Experiment['status']): Experiment {
  const metadata = { name: 'trial', namespace: 'team', uid: randomUUID(), resourceVersion: '1', generation: 1 };
  return {
    apiVersion,
    kind: 'Experiment',
    metadata: { ...metadata, creationTimestamp: '2026-01-01T00:00:00Z' },
    spec: experimentSpec.parse({
      targets: [{ name: 'app', cluster: { type: 'local' } }],
      workflow: { template: 'noop' },
      ...spec,
    }),
    status,
  };
}

/** Written header by header, since no archiver would make the unsafe ones. */
export function tarball(...entries: (HeaderData & { content?: string | Uint8Array })[]): Buffer {
  const blocks = entries.flatMap(({ content = '', ...fields }) => {
    const body = Buffer.from(content);
    const header = Buffer.alloc(512);
    new Header({ type: 'File', mode: 0o644, size: body.length, ...fields }).encode(header);
    return [header, body, Buffer.alloc((512 - (body.length % 512)) % 512)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

/** The status of a Workflow whose one step, `make`, stored `files` under `prefix`, and wrote `leak` as an output. */
export function succeededStatus(prefix: string, files: string[], leak: string) {
  const artifacts = files.map((file) => ({
    name: file === 'main.log' ? 'main-logs' : file.replace('.tgz', ''),
    s3: { key: prefix + file },
  }));
  const parameters = [
    { name: 'score', value: '7' },
    { name: 'leak', value: leak },
  ];
  return {
    phase: 'Succeeded',
    outputs: { parameters, artifacts: artifacts.slice(1) },
    nodes: { n: { id: 'n', name: 'w.make', type: 'Pod', phase: 'Succeeded', outputs: { artifacts } } },
  };
}
