// The checks of an Experiment that need nothing else, and that its schema cannot express.
import { day, parseDuration } from '../api/duration.ts';
import { type ExperimentSpec, ttlOf } from '../api/experiment/experiment.ts';
import { faultProblems } from '../api/experiment/faults.ts';
import { criteriaProblems } from '../api/metric-problems.ts';
import { didYouMean, type Path, type Problem } from '../api/problems.ts';
import { dependencyProblems } from '../api/experiment/target.ts';

const maxTtlDays = 365;

export function specProblems(spec: ExperimentSpec): Problem[] {
  return [
    ...dependencyProblems(spec.targets),
    ...timeProblems(spec),
    ...serviceProblems(spec),
    ...criteriaProblems(spec),
    ...faultProblems(spec),
  ];
}

function timeProblems(spec: ExperimentSpec): Problem[] {
  const problems: Problem[] = Object.entries(spec.timeouts ?? {})
    .filter(([, limit]) => parseDuration(limit) === 0)
    .map(([phase]) => ({ path: ['spec', 'timeouts', phase], message: `the ${phase} timeout must be longer than 0s` }));
  if (ttlOf(spec) > maxTtlDays * day)
    problems.push({ path: ['spec', 'ttl'], message: `the TTL may be at most ${maxTtlDays} days, not ${spec.ttl}` });
  return problems;
}

function serviceProblems({ targets, tutorial, metrics = [] }: ExperimentSpec): Problem[] {
  const names = targets.map(({ name }) => name);
  const check = (target: string | undefined, path: Path): Problem[] =>
    target === undefined || names.includes(target)
      ? []
      : [{ path: ['spec', ...path, 'target'], message: `"${target}" is not a target.${didYouMean(target, names)}` }];
  return [
    ...(tutorial?.services ?? []).flatMap(({ target }, index) => check(target, ['tutorial', 'services', index])),
    ...metrics.flatMap(({ source }, index) => check(source?.target, ['metrics', index, 'source'])),
  ];
}
