// What a k6 step would refuse only once the clusters are up.
import * as z from 'zod';
import type { ExperimentSpec } from '../../api/experiment/experiment.ts';
import { didYouMean, type Problem } from '../../api/problems.ts';
import { type Argument, k6Calls } from './calls.ts';
import { k6EntriesKey, k6FilesName, secretTag } from './inputs.ts';
import { type K6TemplateName, k6Parameters } from './parameters.ts';
import { thresholdMistakes } from './thresholds.ts';
import { isDynamic, type Library } from '../template.ts';

/** Of every step that runs `k6-http` or `k6-capacity`, whether as the workflow or through `templateRef`. */
export function k6Problems(spec: ExperimentSpec, root: Library, libraries: Library[]): Problem[] {
  const problems = k6Calls(spec, root, libraries).flatMap(({ template, place, given: call }) => {
    // A parameter counts as set only where the step always gets a value for it.
    const isSet = (name: string): boolean => {
      const values = call.filter((each) => each.name === name);
      return values.length > 0 && values.every(({ value }) => value && !value.startsWith('{{'));
    };
    const ofArguments = call.flatMap((argument) =>
      (argument.value ? mistakesIn(template, argument, isSet, spec) : []).map((message) => ({
        ...argument.place,
        message,
      })),
    );
    const ofSearch = template === 'k6-capacity' ? searchMistakes(call, spec) : [];
    return [...ofArguments, ...ofSearch.map((message) => ({ ...place, message }))];
  });
  return [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
}

function searchMistakes(call: Argument[], { faults = [] }: ExperimentSpec): string[] {
  if (faults.length > 0) return ['a search for capacity cannot have faults, as it has many loads. Use k6-http'];
  return call.some(({ name, value }) => name === 'holds' && value)
    ? []
    : ['k6-capacity needs holds, the limits to search within, such as "p95<60, error_rate<0.01"'];
}

function mistakesIn(
  template: K6TemplateName,
  { name, value }: Argument,
  isSet: (name: string) => boolean,
  spec: ExperimentSpec,
): string[] {
  const k6Settings = k6Parameters[template];
  // Argo ignores an argument that the template does not take, and a misspelt `thresholds` would then pass.
  if (!Object.hasOwn(k6Settings, name))
    return [`${template} has no parameter "${name}".${didYouMean(name, Object.keys(k6Settings))}`];
  if (name === 'file') return isSet('script') ? ['set script or file, not both'] : fileMistakes(value, spec);
  if (isDynamic(value) && (name === 'service' || (isSet('service') && ['target', 'port'].includes(name))))
    return [`a Service is looked up before the workflow starts, so ${name} cannot be "${value}"`];
  if (isDynamic(value)) return secretMistakes(name, value, spec);
  const { pattern, expected, default: unset } = k6Settings[name] ?? {};
  const targets = spec.targets.map((target) => target.name);
  if (pattern && !pattern.test(value)) return [`${name} must be ${expected}`];
  if (name === 'port' && Number(value) > 65_535) return ['port must be at most 65535'];
  if (name === 'target' && !targets.includes(value))
    return [`"${value}" is not a target.${didYouMean(value, targets)}`];
  if (isSet('url') && ['target', 'service', 'port', 'path'].includes(name) && value !== unset)
    return [`${name} has no effect beside url; set one or the other`];
  if (name === 'service' && value.includes(':') && isSet('port'))
    return ['give the port in service or in port, not both'];
  return name === 'thresholds' || name === 'holds' ? thresholdMistakes(value, name) : [];
}

function secretMistakes(name: string, value: string, { workflow }: ExperimentSpec): string[] {
  const secrets = (workflow?.secrets ?? []).map((secret) => secret.name);
  const isFilled = ['url', 'path', 'headers', 'body'].includes(name);
  return [...value.matchAll(secretTag)].flatMap(([tag, secret = '']) => {
    const isKnown = secrets.includes(secret);
    // A script's braces may be its own text.
    if (name === 'script') return isKnown ? `a script reads a secret as __ENV.${secret}, not as ${tag}` : [];
    if (!isFilled) return `${tag} is filled in only in url, path, headers and body`;
    return isKnown ? [] : `spec.workflow.secrets has no "${secret}".${didYouMean(secret, secrets)}`;
  });
}

function fileMistakes(file: string, { bundle }: ExperimentSpec): string[] {
  if (isDynamic(file))
    return [
      `a test's files are sent before the run starts, so file cannot be "${file}". Name it in plain text, a parameter or withItems`,
    ];
  const entries = bundle?.configMaps?.find(({ name }) => name === k6FilesName)?.data?.[k6EntriesKey];
  if (filesIn(entries).includes(file)) return [];
  return [
    `the hub cannot read the local file "${file}". Use script, or "petri run", which sends the test's files. A template that calls k6-http with file must be among the local files too`,
  ];
}

function filesIn(entries = '[]'): string[] {
  try {
    return z
      .array(z.tuple([z.string(), z.string()]))
      .parse(JSON.parse(entries))
      .map(([file]) => file);
  } catch {
    return [];
  }
}
