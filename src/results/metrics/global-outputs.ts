// A Workflow's global outputs, read from the steps that wrote them. Argo's own `status.outputs` has only the last
// value under each name, and that value may come from a step that failed.
import { gunzipSync } from 'node:zlib';
import pMap from 'p-map';
import { artifactPrefix } from '../../api/config/store.ts';
import { messageOf } from '../../system/errors.ts';
import { nodesOf, type Outputs, stepName, withoutRetriedAttempts, type Workflow } from '../../workflows/workflow.ts';
import { onlyFileIn } from '../archive.ts';
import type { Store } from '../store/store.ts';
import { k6Readings } from './k6-summary.ts';
import { objectIn, readingsOf } from './outputs.ts';
import { mergeReadings, type Readings } from './readings.ts';

/** One step's value for one global output: a parameter's text, or an artifact's key in the store. */
type Write = {
  name: string;
  value: string;
  /** Absent where only `status.outputs` has the value. */
  step?: string;
  /** A failed step's value counts only where no successful step wrote that output. Its breaches always count. */
  counts: boolean;
};

type Exported = { name: string; globalName?: string; value: string };

const maxSummaryBytes = 4 * 2 ** 20;

/** The text of each global output parameter, and the metrics in those texts. */
export function globalOutputs(workflow: Workflow | undefined): { outputs: Record<string, string>; readings: Readings } {
  if (!workflow) return { outputs: {}, readings: { metrics: [] } };
  const writes = writesOf(workflow, ({ parameters = [] }) => parameters.map((each) => ({ value: '', ...each })));
  const readings = mergeWrites(writes.map((write) => [write, readingsOf(write.name, write.value)]));
  const { unavailable } = nodesOf(workflow);
  if (unavailable && readings.metrics.length > 0)
    readings.gaps.push(`A metric may have been written twice, and the workflow's steps cannot be read: ${unavailable}`);
  const outputs = Object.fromEntries(writes.filter(({ counts }) => counts).map(({ name, value }) => [name, value]));
  return { outputs, readings };
}

/** k6's summary may also come as a global artifact whose name ends in `summary`. `uid` is the Experiment's. */
export async function summaryArtifacts(
  store: Pick<Store, 'read'>,
  uid: string,
  workflow: Workflow,
  signal: AbortSignal,
): Promise<Readings> {
  const read = async ({ name, value: key }: Write): Promise<Readings> => {
    const bytes = await store.read(key, signal, `0-${maxSummaryBytes}`);
    if (!bytes) throw new Error('it is not in the store');
    // An artifact this large is some other kind of summary.
    if (bytes.length > maxSummaryBytes) return { metrics: [] };
    const file = bytes[0] === 0x1f ? onlyFileIn(gunzipSync(bytes, { maxOutputLength: 8 * maxSummaryBytes })) : bytes;
    return k6Readings(name, objectIn(file?.toString() ?? '')) ?? { metrics: [] };
  };
  const writes = writesOf(workflow, ({ artifacts = [] }) =>
    artifacts.flatMap((each) => (each.s3?.key?.startsWith(artifactPrefix(uid)) ? { ...each, value: each.s3.key } : [])),
  ).filter(({ name }) => name.endsWith('summary'));
  const readOrGap = async (write: Write): Promise<[Write, Readings]> => [
    write,
    await read(write).catch((error: unknown) => ({
      metrics: [],
      gaps: [`the artifact "${write.name}" could not be read: ${messageOf(error)}`],
    })),
  ];
  return mergeWrites(await pMap(writes, readOrGap, { concurrency: 4 }));
}

/** Each distinct value of each global output, in the order in which the steps ended. */
function writesOf(workflow: Workflow, exportedIn: (outputs: Outputs) => Exported[]): Write[] {
  const { nodes } = nodesOf(workflow);
  const writtenBy = (all: typeof nodes): (Omit<Write, 'counts'> & { succeeded: boolean })[] =>
    all
      // A Retry node repeats the outputs of its last attempt.
      .filter(({ type }) => type !== 'Retry')
      .toSorted((a, b) => (a.finishedAt ?? '').localeCompare(b.finishedAt ?? '') || a.name.localeCompare(b.name))
      .flatMap((node) =>
        exportedIn(node.outputs ?? {}).flatMap(({ globalName: name, value }) =>
          name
            ? { name, value, step: stepName(node, workflow.metadata.name), succeeded: node.phase === 'Succeeded' }
            : [],
        ),
      );
  const written = writtenBy(withoutRetriedAttempts(nodes));
  const fromSuccess = new Set(written.filter(({ succeeded }) => succeeded).map(({ name }) => name));
  const fromAnyAttempt = new Set(writtenBy(nodes).map(({ name }) => name));
  const last = new Map(written.map((write) => [write.name, write]));
  const writes: Write[] = [
    ...written.map((write) => ({
      ...write,
      counts: fromSuccess.has(write.name) ? write.succeeded : last.get(write.name) === write,
    })),
    ...exportedIn(workflow.status?.outputs ?? {})
      .filter(({ name }) => !fromAnyAttempt.has(name))
      .map(({ name, value }) => ({ name, value, counts: true })),
  ];
  return [...new Map(writes.map((write) => [JSON.stringify([write.name, write.value, write.counts]), write])).values()];
}

function mergeWrites(all: [Write, Readings][]): Required<Readings> {
  const measured = new Set(
    all.flatMap(([{ name, counts }, { metrics }]) => (counts && metrics.length > 0 ? name : [])),
  );
  return mergeReadings(
    all.map(([{ name, step, counts }, readings]) => {
      if (!counts) return { metrics: [], breaches: readings.breaches };
      const writer = step ? `step "${step}" (output "${name}")` : `the output "${name}"`;
      const metrics = readings.metrics.map((reading) => ({ ...reading, writer }));
      const gaps = [...(readings.gaps ?? [])];
      if (measured.has(name) && metrics.length + gaps.length === 0)
        gaps.push(`the output "${name}" was written twice, with different values, and step "${step}" gave no number`);
      return { ...readings, metrics, gaps };
    }),
  );
}
