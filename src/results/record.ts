// The part of a result that an Experiment says by itself.
import { readFileSync } from 'node:fs';
import type { ComponentSpec, Source } from '../api/component.ts';
import { conditionOf } from '../api/conditions.ts';
import type { Bundle } from '../api/experiment/bundle.ts';
import { bundleOf, type Experiment, runIdOf } from '../api/experiment/experiment.ts';
import { spansOf } from '../api/experiment/status.ts';
import { componentName } from '../api/experiment/target.ts';
import { credentialValues, escapeMasks, manifestRedactor } from '../api/masking/mask-manifest.ts';
import { type Redact, redacted, redactMessages } from '../api/masking/redact.ts';
import { group } from '../api/names.ts';
import { revisionOf } from '../api/revision.ts';
import { scheduleKeys } from '../api/schedule.ts';
import { packagePath } from '../system/package.ts';
import { formatVersion, type Result, result as resultSchema, type TargetRecord } from './format.ts';
import { maskResult } from './mask-result.ts';

/** A result from the Experiment alone, with no logs or artifacts, and only the metrics that fit in its status. */
export function resultOf(experiment: Experiment): Result {
  const result = unmaskedResultOf(experiment);
  return maskResult(result, credentialValues(result.manifest));
}

/** Still holds the manifest's credentials, for `maskResult` to take out. */
export function unmaskedResultOf(experiment: Experiment): Result {
  const { metadata, spec, status } = experiment;
  const { version } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as { version: string };
  const bare = resultSchema.parse({
    formatVersion,
    petriVersion: version,
    name: metadata.name,
    namespace: metadata.namespace,
    uid: runIdOf(experiment),
    title: spec.title,
    description: spec.description,
    tags: spec.tags,
    createdAt: status?.timeline?.restarted ?? metadata.creationTimestamp,
    schedule: metadata.labels?.[scheduleKeys.schedule],
    revision: revisionOf(metadata, bundleOf(experiment)),
    phase: status?.phase ?? 'Pending',
    claim: spec.hypothesis?.claim,
    criteria: spec.hypothesis?.successCriteria,
    targets: targetsOf(experiment),
    manifest: escapeMasks(manifestOf(experiment)),
  });
  return withStatus(bare, experiment);
}

/** Brings in the verdict, the timeline and the receipt. What collection found stays. */
export function withStatus(result: Result, { metadata, spec, status }: Experiment): Result {
  if (!status) return result;
  const redact = statusRedactor(result, { spec, status });
  const { phase, verdict, reason, message, criteria, cleanup, cost, resultsURL, workflowStatus } = redactMessages(
    { ...status, frozen: undefined },
    redact,
  );
  const collected = conditionOf(status, 'ResultsCollected');
  const lost = collected?.status === 'False' && verdict && !result.collectedAt ? [redact(collected.message)] : [];
  const { uid: _, ...workflow } = workflowStatus ?? { name: '' };
  return {
    ...result,
    phase,
    verdict,
    reason,
    message,
    criteria: criteria ?? result.criteria,
    metrics: Object.keys(result.metrics).length ? result.metrics : (status.metrics ?? {}),
    missing: [...new Set([...result.missing, ...lost.filter(Boolean)])],
    timeline: spansOf(metadata.creationTimestamp, status.timeline),
    workflow: workflowStatus
      ? { images: [], template: spec.workflow?.template, ...result.workflow, ...workflow }
      : result.workflow,
    cleanup,
    cost,
    resultsURL: resultsURL ?? result.resultsURL,
  };
}

/** Only collection has read the run's Secrets, so the workflow's message as masked then replaces the status's own. */
function statusRedactor({ workflow }: Result, experiment: Pick<Experiment, 'spec' | 'status'>): Redact {
  const redact = manifestRedactor(experiment);
  const [plain, masked] = [experiment.status?.workflowStatus?.message, workflow?.message];
  return plain && masked?.includes(redacted) ? (text) => redact(text.replaceAll(plain, () => masked)) : redact;
}

function manifestOf(experiment: Experiment): object {
  const { apiVersion, kind, metadata, spec } = experiment;
  // Petri's own annotations steer one run, and kubectl's holds a second copy of the manifest.
  const users = (all: Record<string, string> = {}): object | undefined => {
    const kept = Object.entries(all).filter(
      ([key]) => !key.startsWith(`${group}/`) && !key.startsWith('kubectl.kubernetes.io/'),
    );
    return kept.length ? Object.fromEntries(kept) : undefined;
  };
  const bundle: Bundle = Object.fromEntries(Object.entries(bundleOf(experiment)).filter(([, items]) => items.length));
  const { name, namespace } = metadata;
  const { round: _, ...withoutRound } = spec;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, labels: users(metadata.labels), annotations: users(metadata.annotations) },
    spec: { ...withoutRound, bundle },
  };
}

function targetsOf(experiment: Experiment): TargetRecord[] {
  const { components: known } = bundleOf(experiment);
  return experiment.spec.targets.map(({ name, cluster, components: refs = [] }) => {
    const seen = experiment.status?.targets?.find((each) => each.name === name);
    const unmatched = [...(seen?.components ?? [])];
    const components = refs.map((ref) => {
      const spec = known.find((each) => each.name === componentName(ref))?.spec;
      const index = unmatched.findIndex((each) => each.name === componentName(ref));
      const [state] = index < 0 ? [] : unmatched.splice(index, 1);
      const sources = (spec ? filledSources(spec, ref.params) : []).map((source, position) => ({
        ...source,
        revision: state?.revisions?.[position] || undefined,
      }));
      const namespace = state?.namespace ?? ref.namespace ?? spec?.namespace ?? 'default';
      return { name: componentName(ref), namespace, health: state?.health, sources };
    });
    return { name, type: cluster.type, clusterName: seen?.clusterName, nodes: [], components, images: [] };
  });
}

/** Where each source is, with `$(params.NAME)` filled as the deployment filled it. */
function filledSources({ sources, parameters = [] }: ComponentSpec, given: Record<string, string> = {}): Source[] {
  const values = new Map([
    ...parameters.map(({ name, default: text }) => [name, text] as const),
    ...Object.entries(given),
  ]);
  const fill = (text: string | undefined): string | undefined =>
    text?.replace(/\$(\$?)\(params\.([^\s()$]+)\)/g, (whole, escaped: string, name: string) =>
      escaped ? whole.slice(1) : (values.get(name) ?? whole),
    );
  return sources.map(({ repoURL, path, chart, targetRevision }) => ({
    repoURL: fill(repoURL),
    path: fill(path),
    chart: fill(chart),
    targetRevision: fill(targetRevision) || undefined,
  }));
}
