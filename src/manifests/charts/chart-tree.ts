// A chart in a snapshot, with the subcharts that are there too: unpacked, packed, or named by `file://`.
import { posix } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { diagnosticOf } from '../../system/diagnostics.ts';
import { decode, mebibyte } from '../files.ts';
import { isRecord, readYaml, valueAt } from '../yaml/yaml.ts';

export type ChartContents = ReadonlyMap<string, Buffer | string>;

export type Chart = {
  /** Where the chart's values lie within the top chart's. */
  prefix: string[];
  /** By their names within the chart, without the subcharts'. Undefined if the chart has yet to be downloaded. */
  files?: ChartContents;
  values?: unknown;
  dependencies: Record<string, unknown>[];
};

/** Helm's own limit for an unpacked chart. */
const maxUnpackedBytes = 100 * mebibyte;
const maxCharts = 500;

/** Undefined for a file that is absent or not YAML, which is for Helm to report. */
export function dataIn(content: Buffer | string | undefined): unknown {
  try {
    return content && (readYaml('', decode('', Buffer.from(content))).documents[0]?.value ?? {});
  } catch (error) {
    diagnosticOf(error);
    return undefined;
  }
}

/** The chart at `home` first. Undefined if a part of it cannot be read. */
export async function chartsAt(snapshot: ChartContents, home: string): Promise<Chart[] | undefined> {
  const charts: Chart[] = [];
  const queue: { files: ChartContents; prefix: string[]; home?: string }[] = [
    { files: below(snapshot, home), prefix: [], home },
  ];
  for (const { files, prefix, home: folder } of queue) {
    const [metadata, requirements, values] = ['Chart.yaml', 'requirements.yaml', 'values.yaml'].map((name) =>
      dataIn(files.get(name) || '{}'),
    );
    const present = await subchartsOf(files);
    if (!metadata || !requirements || !values || !present || queue.length > maxCharts) return undefined;
    const dependencies = [metadata, requirements]
      .flatMap((each) => valueAt(each, ['dependencies']) ?? [])
      .filter(isRecord);
    const own = new Map([...files].filter(([name]) => !name.startsWith('charts/')));
    charts.push({ prefix, files: own, values, dependencies });

    for (const { name, alias, repository } of dependencies) {
      const at = [...prefix, String(alias ?? name)];
      const path = folder && /^file:\/\/(.*)/.exec(String(repository))?.[1];
      const linked = path && posix.join(folder, path).replace(/\/$/, '');
      const copies = present.filter((each) => each.name === name).map((each) => ({ files: each.files, prefix: at }));
      if (linked && snapshot.has(posix.join(linked, 'Chart.yaml')))
        queue.push({ files: below(snapshot, linked), prefix: at, home: linked });
      else if (!copies.length) charts.push({ prefix: at, dependencies: [] });
      queue.push(...copies);
    }
    for (const each of present)
      if (!dependencies.some(({ name }) => name === each.name))
        queue.push({ files: each.files, prefix: [...prefix, each.name] });
  }
  return charts;
}

function below(files: ChartContents, folder: string): ChartContents {
  const start = `${folder}/`;
  return new Map(
    [...files].flatMap(([name, content]) => (name.startsWith(start) ? [[name.slice(start.length), content]] : [])),
  );
}

async function subchartsOf(files: ChartContents): Promise<{ name: string; files: ChartContents }[] | undefined> {
  const found = [];
  for (const [path, content] of files) {
    const [, folder, archive] = /^(?:(charts\/[^/]+)\/Chart\.yaml|(charts\/[^/]+\.tgz))$/.exec(path) ?? [];
    if (!folder && !archive) continue;
    const own = folder ? below(files, folder) : await unpack(Buffer.from(content));
    const name = valueAt(dataIn(own?.get('Chart.yaml')), ['name']);
    if (!own || typeof name !== 'string') return undefined;
    found.push({ name, files: own });
  }
  return found;
}

async function unpack(archive: Buffer): Promise<ChartContents | undefined> {
  const { Parser } = await import('tar');
  const files = new Map<string, Buffer>();
  return new Promise<ChartContents>((resolve, reject) => {
    const parser = new Parser({
      strict: true,
      onReadEntry(entry) {
        const chunks: Buffer[] = [];
        entry.on('data', (chunk) => chunks.push(chunk));
        // The archive has one folder, named after the chart.
        entry.on('end', () => files.set(entry.path.replace(/^[^/]*\//, ''), Buffer.concat(chunks)));
      },
    });
    parser.on('error', reject).on('end', () => resolve(files));
    parser.end(gunzipSync(archive, { maxOutputLength: maxUnpackedBytes }));
  }).catch(() => undefined);
}
