import pRetry from 'p-retry';
import { isTrial } from '../../api/comparison/trials.ts';
import { resultPrefix } from '../../api/config/store.ts';
import { type Experiment, ownerFor, runIdOf } from '../../api/experiment/experiment.ts';
import type { Findings } from '../../api/experiment/measurements.ts';
import { manifestRedactor } from '../../api/masking/mask-manifest.ts';
import { redactAll } from '../../api/masking/redact.ts';
import { criteriaGaps } from '../../api/metric-problems.ts';
import { runNamespace } from '../../api/names.ts';
import type { Kube } from '../../kube/client.ts';
import { hasStatus } from '../../kube/errors.ts';
import { pathOf, type Ref } from '../../kube/objects.ts';
import { messageOf } from '../../system/errors.ts';
import { viewOf } from '../../workflows/view.ts';
import { nodesOf, type Workflow, type WorkflowNode, workflows } from '../../workflows/workflow.ts';
import { formatResult, parseResult, type Result, resultFile } from '../format.ts';
import { maskResult } from '../mask-result.ts';
import { globalOutputs, summaryArtifacts } from '../metrics/global-outputs.ts';
import { queryReadings } from '../metrics/prometheus.ts';
import { capitalised, mergeReadings, type Readings } from '../metrics/readings.ts';
import { costOf } from '../metrics/cost.ts';
import { capacityReadings, k6LoadsIn, loadSeries, sliceReadings } from '../metrics/k6-loads.ts';
import { loadWindows, type Window } from '../metrics/load-window.ts';
import { faultReadings } from '../metrics/recovery.ts';
import { componentUsage } from '../metrics/usage-figures.ts';
import type { Usage } from '../metrics/usage.ts';
import { resultOf, unmaskedResultOf, withStatus } from '../record.ts';
import { untilDeadline } from '../store/retry.ts';
import type { Store } from '../store/store.ts';
import { Upload } from '../store/upload.ts';
import { removeArtifacts, saveArtifacts } from './artifacts.ts';
import { secretValuesOf } from './credentials.ts';
import { saveEvents, saveTarget, saveWorkflowPods } from './evidence.ts';
import { stepsOf } from './steps.ts';
import type { CollectTarget } from './target.ts';

export type CollectRequest = {
  experiment: Experiment;
  hub: Kube;
  store: Store | undefined;
  /** Undefined where none was submitted. */
  workflow: Ref | undefined;
  /** Asks for the targets' Events, and marks the logs of their unhealthy pods. */
  failed: boolean;
  targets: CollectTarget[];
  usage?: Usage;
  /** What the operator saw in the targets, such as containers that crashed outside the `outages` that faults caused. */
  observed?: (outages: Window[]) => Readings[];
  /** The deadline. */
  signal: AbortSignal;
};

/** Past the deadline result.json still gets this long, as the files already stored are of no use without it. */
const lastWriteMs = 2000;

type Measured = {
  workflow?: Workflow;
  unread?: string;
  outputs: Record<string, string>;
  readings: Required<Readings>;
  details?: Pick<Result, 'usage' | 'workloads' | 'faults' | 'capacity'>;
};

/** Finds the metrics and, with a store, writes the result folder. It never rejects, and may be called again. */
export async function collect(request: CollectRequest): Promise<Findings> {
  const { experiment, store, signal } = request;
  // The metrics do not wait for the store, so that a store that hangs costs only the files.
  const measured = await measure(request).catch((error: unknown): Measured => {
    const unread = `the metrics could not be read: ${messageOf(error)}`;
    return { unread, outputs: {}, readings: mergeReadings([{ metrics: [], gaps: [unread] }]) };
  });
  const { breaches, gaps } = measured.readings;
  const needsSecrets = store !== undefined || breaches.length + gaps.length > 0;
  const secretValues = needsSecrets ? secretValuesOf(request, signal) : Promise.resolve([]);
  const redact = manifestRedactor(experiment, await secretValues.catch(() => []));
  let findings: Findings = { metrics: valuesOf(measured.readings), ...redactAll({ breaches, gaps }, redact) };
  if (!store) return findings;

  async function attempt(to: Store): Promise<Findings> {
    const before = await storedResult(to, runIdOf(experiment), signal);
    if (before?.collectedAt) {
      // The last collection may have been cut off between writing the result and tidying up.
      if (!before.missing.length) await removeArtifacts(to, before.uid, signal).catch(() => undefined);
      return { ...findingsOf(before), resultsURL: to.urlOf(before.uid) };
    }
    const kept = await keep(request, to, measured, [...(await secretValues), (await to.keys(signal)).secretKey]);
    findings = kept.findings;
    if (kept.failure) throw kept.failure;
    return findings;
  }

  let cause: unknown;
  // The attempt that the deadline cuts short says less about the store than the one before.
  const onFailedAttempt = ({ error }: { error: Error }): void =>
    void (cause = signal.aborted ? (cause ?? error) : error);
  return pRetry(() => attempt(store), { ...untilDeadline(signal), onFailedAttempt }).catch((error: unknown) => ({
    ...findings,
    lost: findings.lost ?? redact(messageOf(cause ?? error)),
  }));
}

function valuesOf({ metrics }: Readings): Record<string, number> {
  return Object.fromEntries(metrics.map(({ name, value }) => [name, value]));
}

function findingsOf({ metrics, breaches, gaps }: Result): Findings {
  return { metrics, breaches, gaps };
}

export async function storedResult(store: Store, uid: string, signal?: AbortSignal): Promise<Result | undefined> {
  const json = await store.read(resultPrefix(uid) + resultFile, signal);
  return json && parseResult(json.toString(), store.urlOf(uid) + resultFile);
}

async function measure({
  experiment,
  hub,
  store,
  workflow: ref,
  targets,
  usage,
  observed,
  signal,
}: CollectRequest): Promise<Measured> {
  const workflow = ref && (await readWorkflow(hub, ref, signal));
  const { outputs, readings: written } = globalOutputs(workflow);
  const { startedAt, finishedAt } = workflow?.status ?? {};
  // Argo's times are cut to the second.
  const end = Math.min(Date.now(), finishedAt ? Date.parse(finishedAt) + 1000 : Infinity) / 1000;
  const window = startedAt ? { start: Math.min(Date.parse(startedAt) / 1000, end), end } : undefined;
  const loads = k6LoadsIn(outputs);
  const needsWindows = usage !== undefined || experiment.status?.faults !== undefined;
  const [windows, ...fetched] = await Promise.all([
    workflow && needsWindows ? loadWindows(hub, workflow, loads, signal) : [],
    workflow && store ? summaryArtifacts(retrying(store), runIdOf(experiment), workflow, signal) : { metrics: [] },
    window ? queryReadings(experiment, targets, window, signal) : { metrics: [] },
  ]);
  const used = workflow ? componentUsage(experiment, usage, windows) : { metrics: [], components: [] };
  const cost = costOf(usage, loads);
  const faults = faultReadings(experiment, loads, windows);
  const gaps = ref && !workflow ? ["the workflow's outputs are unknown, as the Workflow was deleted"] : [];
  const readings = mergeReadings([
    ...loads.map((load) => ({ ...capacityReadings(load, isTrial(experiment)), series: loadSeries(load) })),
    ...loads.map(sliceReadings),
    faults,
    written,
    cost,
    ...fetched,
    used,
    ...(observed?.(faults.outages) ?? []),
    { metrics: [], gaps },
  ]);
  readings.gaps.push(...criteriaGaps(experiment.spec, readings.metrics));
  const capacity = loads.flatMap((load) => load.capacity ?? []);
  const details = { usage: used.components, workloads: cost.workloads, faults: faults.faults, capacity };
  return { workflow, outputs, readings, details };
}

/** A summary that the store fails to give once would be a gap in the metrics for good. */
function retrying(store: Store): Pick<Store, 'read'> {
  return { read: (key, signal, range) => pRetry(() => store.read(key, signal, range), untilDeadline(signal)) };
}

async function readWorkflow(hub: Kube, ref: Ref, signal: AbortSignal): Promise<Workflow | undefined> {
  try {
    return await pRetry(
      () => hub.transport.json<Workflow>({ path: pathOf(workflows, ref), signal }),
      untilDeadline(signal),
    );
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

function draft(
  { experiment }: CollectRequest,
  { workflow, outputs, readings, details }: Measured,
): { result: Result; nodes: WorkflowNode[] } {
  const { nodes = [], unavailable } = workflow ? nodesOf(workflow) : {};
  const result: Result = {
    ...unmaskedResultOf(experiment),
    metrics: valuesOf(readings),
    metricDetails: Object.fromEntries(readings.metrics.map(({ name, detail }) => [name, detail])),
    series: readings.series,
    breaches: readings.breaches,
    gaps: readings.gaps,
    missing: [...readings.gaps, ...readings.missing, ...(unavailable ? [`the workflow's steps: ${unavailable}`] : [])],
    ...details,
    outputs,
    steps: stepsOf(nodes, workflow?.metadata.name ?? ''),
  };
  if (workflow) {
    const { name, phase, message, startedAt, finishedAt } = viewOf(workflow);
    result.workflow = {
      name,
      template: experiment.spec.workflow?.template,
      phase,
      message,
      startedAt,
      finishedAt,
      images: [],
    };
  }
  return { result, nodes };
}

/** The verdict is drawn later, when the evidence for it may be gone. */
function missesCriterion({ criteria, metrics }: Result): boolean {
  return criteria.some(({ metric, operator, value }) => {
    const actual = metrics[metric] ?? NaN;
    return !{ lt: actual < value, lte: actual <= value, gt: actual > value, gte: actual >= value }[operator];
  });
}

/** `failure` is what kept a log or an artifact from being stored. result.json is written all the same, and says so. */
async function keep(
  request: CollectRequest,
  store: Store,
  measured: Measured,
  secretValues: string[],
): Promise<{ findings: Findings; failure?: unknown }> {
  const { experiment, hub, targets, signal } = request;
  const { workflow, unread } = measured;
  const { result, nodes } = draft(request, measured);
  const upload = new Upload(store, result, secretValues, signal);
  const failed = request.failed || result.breaches.length > 0 || missesCriterion(result);
  const namespace = runNamespace(ownerFor(experiment));
  const covered = targets.some(({ kube, shared, namespaces }) => kube && shared && namespaces.includes(namespace));
  let saved: string[] = [];

  async function saveWorkflow(): Promise<void> {
    saved = await saveArtifacts(upload, workflow, nodes);
    if (workflow) await saveWorkflowPods(upload, hub, workflow, nodes);
    if (workflow && failed && !covered) await saveEvents(upload, hub, 'workflow', [namespace]);
  }

  const outcomes = await Promise.allSettled([
    request.workflow && saveWorkflow(),
    ...targets.map((target) => saveTarget(upload, target, failed)),
  ]);
  const failure = outcomes.find((outcome) => outcome.status === 'rejected');
  const lost = failure
    ? upload.redact(
        signal.aborted ? 'the deadline passed before every log and artifact was stored' : messageOf(failure.reason),
      )
    : unread;
  if (lost) result.missing.push(lost);
  else result.collectedAt = new Date().toISOString();
  const order = new Map(result.steps.map(({ id }, index) => [id, index]));
  const rank = ({ step = '' }: { step?: string }): number => order.get(step) ?? order.size;
  for (const files of [result.logs, result.artifacts])
    files.sort((a, b) => rank(a) - rank(b) || a.path.localeCompare(b.path));
  const resultsURL = store.urlOf(result.uid);
  const final = maskResult(
    { ...result, missing: [...new Set(result.missing.map(capitalised))], resultsURL },
    secretValues,
  );
  await store.put(
    upload.keyOf(resultFile),
    formatResult(final),
    signal.aborted ? AbortSignal.timeout(lastWriteMs) : signal,
  );
  // The results are safe whether or not this succeeds.
  if (!lost) await removeArtifacts(store, result.uid, signal, saved).catch(() => undefined);
  return { findings: { ...findingsOf(final), resultsURL, ...(lost && { lost }) }, failure: failure?.reason };
}

/** Writes the verdict and the receipt into result.json, or the whole file where there is none. Rejects if the store fails. */
export async function finish(store: Store, experiment: Experiment, signal?: AbortSignal): Promise<void> {
  const uid = runIdOf(experiment);
  const stored = await storedResult(store, uid, signal);
  const result = stored ? withStatus(stored, experiment) : resultOf(experiment);
  await store.put(resultPrefix(uid) + resultFile, formatResult({ ...result, resultsURL: store.urlOf(uid) }), signal);
}
