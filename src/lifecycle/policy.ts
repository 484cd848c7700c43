import type { OperatorConfig } from '../api/config/config.ts';
import { hourlyCost, nodesOf } from '../api/cost.ts';
import { formatDuration, parseDuration } from '../api/duration.ts';
import { type ClusterSpec, runsOnHub } from '../api/experiment/cluster.ts';
import { type ExperimentSpec, ttlOf } from '../api/experiment/experiment.ts';
import type { Problem } from '../api/problems.ts';

/** What the admin's configuration forbids. */
export function policyProblems(spec: ExperimentSpec, namespace: string, config: OperatorConfig): Problem[] {
  const { maxTargets, maxNodes, maxTtl } = config.policy;
  const problems: Problem[] = [];
  const deny = (message: string, ...path: Problem['path']): void =>
    void problems.push({ message, path: ['spec', ...path] });

  for (const [index, { cluster }] of spec.targets.entries()) {
    const [field, message] = clusterProblem(cluster, namespace, config.policy) ?? [];
    if (field && message) deny(message, 'targets', index, 'cluster', field);
  }

  const nodes = spec.targets.reduce((sum, { cluster }) => sum + nodesOf(cluster), 0);
  if (maxTargets && spec.targets.length > maxTargets)
    deny(`${spec.targets.length} targets are more than this hub's limit of ${maxTargets}`, 'targets');
  if (maxNodes && nodes > maxNodes) deny(`${nodes} nodes are more than this hub's limit of ${maxNodes}`, 'targets');
  // A TTL that was left out is cut to the limit instead.
  if (maxTtl && (spec.ttl !== undefined || spec.ttlDays !== undefined) && ttlOf(spec) > parseDuration(maxTtl)) {
    deny(
      `a TTL of ${formatDuration(ttlOf(spec))} is more than this hub's limit of ${maxTtl}`,
      spec.ttl ? 'ttl' : 'ttlDays',
    );
  }
  if (spec.budget !== undefined && hourlyCost(spec, config.prices, config.providers).hourly === undefined) {
    deny("a budget cannot be kept, since this hub's price table lacks a price for these clusters", 'budget');
  }
  return problems;
}

function clusterProblem(
  { type, template = '', nodeCount = 1, machineType }: ClusterSpec,
  namespace: string,
  { clusterTypes, hubTargetNamespaces, templates }: OperatorConfig['policy'],
): [field: string, message: string] | undefined {
  const isAmong = (patterns: string[]): boolean => patterns.some((pattern) => matches(pattern, namespace));
  if (!clusterTypes.includes(type))
    return ['type', `this hub does not allow clusters of type ${type}. It allows: ${clusterTypes.join(', ')}`];
  if (runsOnHub(type) && !isAmong(hubTargetNamespaces))
    return [
      'type',
      `this hub does not allow ${type} targets in the namespace "${namespace}" (policy.hubTargetNamespaces)`,
    ];
  const { namespaces = ['*'], maxNodes = Infinity, machineTypes } = templates[template] ?? {};
  const subject = `the template "${template}"`;
  if (!isAmong(namespaces)) return ['template', `this hub does not allow ${subject} in the namespace "${namespace}"`];
  if (nodeCount > maxNodes)
    return ['nodeCount', `${nodeCount} nodes are more than the limit of ${maxNodes} for ${subject}`];
  if (machineType && machineTypes && !machineTypes.includes(machineType))
    return ['machineType', `${subject} does not allow ${machineType}. It allows: ${machineTypes.join(', ')}`];
  return undefined;
}

/** Checks repositories as they will reach Argo CD, after parameters have been put in. */
export function repositoryProblems(repositories: string[], config: OperatorConfig): Problem[] {
  const allowed = [...config.policy.repositories, config.hub.snapshotRemote, config.catalog?.repoURL].filter(
    (each) => each !== undefined,
  );
  // Git and HTTP resolve "..", which would lead out of an allowed prefix.
  const climbs = (url: string): boolean => !allowed.includes('*') && /\.\.|%2e/i.test(url);
  return repositories
    .filter((url) => climbs(url) || !allowed.some((pattern) => matches(pattern, url)))
    .map((url) => ({
      path: [],
      message: `this hub does not allow the repository ${url.replace(/\/\/[^/]*@/, '//')}. It allows: ${config.policy.repositories.join(', ')}`,
    }));
}

/** `*` stands for any text. */
function matches(pattern: string, text: string): boolean {
  const parts = pattern.split('*').map((part) => part.replace(/[.+?^${}()|[\]\\]/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`).test(text);
}

/** Places a problem of `policyProblems` in a Comparison, whose targets are in its template and whose TTL is not. */
export function inComparison(problem: Problem): Problem {
  return problem.path[1] === 'targets' ? { ...problem, path: ['spec', 'template', ...problem.path.slice(1)] } : problem;
}
