import { durationPattern } from '../api/duration.ts';
import { didYouMean } from '../api/problems.ts';
import {
  k6Folder,
  loadScript,
  nativeThreshold,
  runScript,
  settingsScript,
  shortThreshold,
  summaryFile,
  thresholdSeparator,
  waitScript,
} from './k6-scripts.ts';
import { isDynamic, type Template } from './template.ts';

/** The global output that holds k6's summary, unless the parameter `output` names another. */
const summaryOutput = 'k6-summary';

type Setting = { default?: string; pattern?: RegExp; expected?: string };

const count = { pattern: /^[1-9][0-9]{0,6}$/, expected: 'a whole number above zero' };
const time = { pattern: durationPattern, expected: 'a duration such as 30s or 5m' };

const settings: Record<string, Setting> = {
  url: { pattern: /^https?:\/\/[^\s/]+\S*$/, expected: 'an http or https URL' },
  target: {},
  port: { pattern: /^[1-9][0-9]{0,4}$/, expected: 'a port number' },
  path: { default: '/', pattern: /^\/\S*$/, expected: 'a path that starts with "/"' },
  method: { default: 'GET', pattern: /^[A-Z]+$/, expected: 'an HTTP method in capitals' },
  headers: { pattern: /^\s*(?:[-\w]+:.*(?:\n\s*|$))*$/, expected: 'one "Name: value" on each line' },
  body: {},
  users: count,
  rate: count,
  duration: { ...time, pattern: new RegExp(`(?=.*[1-9])${durationPattern.source}`) },
  warmup: { ...time, default: '0s' },
  wait: { ...time, default: '30s' },
  thresholds: {},
  script: {},
  output: { default: summaryOutput, pattern: /^[A-Za-z][-\w]*$/, expected: 'letters, digits, "-" and "_"' },
};

/** `container` holds the image and its settings. */
export function k6Template(container: object): Template {
  const files = {
    'parameters.json': '[{{workflow.parameters.json}}, {{inputs.parameters}}]',
    'own.js': '{{inputs.parameters.script}}\nexport {};\n',
    'settings.js': settingsScript,
    'wait.js': waitScript,
    'load.js': loadScript,
  };
  return {
    name: 'load',
    inputs: {
      parameters: Object.entries(settings).map(([name, setting]) => ({ name, default: setting.default ?? '' })),
      artifacts: Object.entries(files).map(([file, data]) => ({
        name: file.replace('.', '-'),
        path: `${k6Folder}/${file}`,
        raw: { data },
      })),
    },
    container: { ...container, command: ['sh', '-c', runScript] },
    outputs: {
      parameters: [
        { name: 'summary', globalName: '{{inputs.parameters.output}}', valueFrom: { path: summaryFile, default: '' } },
      ],
    },
  };
}

/** Told by its content: a user may have a `k6-http` of their own, and a frozen built-in arrives in the bundle. */
export function isK6(template: Template | undefined): boolean {
  return template?.inputs?.artifacts?.some(({ path }) => path === `${k6Folder}/load.js`) ?? false;
}

/** Argo hands a pod its files through an environment variable, in which Kubernetes reads `$$` as one dollar. */
export function escapeDollars(params: [string, string][]): [string, string][] {
  return params.map(([name, value]) => [name, value.replace(/\${2,}/g, (run) => run + run)]);
}

/** What k6 would refuse only once the clusters are up, by the name of the parameter. */
export function k6Mistakes(params: Record<string, string>, targets: string[]): [name: string, message: string][] {
  const mistakes: [string, string][] = [];
  for (const [name, value] of Object.entries(params)) {
    if (!value || isDynamic(value)) continue;
    const { pattern, expected } = settings[name] ?? {};
    if (pattern && !pattern.test(value)) mistakes.push([name, `${name} must be ${expected}`]);
    if (name === 'port' && Number(value) > 65_535) mistakes.push([name, 'port must be at most 65535']);
    if (name === 'target' && !targets.includes(value))
      mistakes.push([name, `"${value}" is not a target.${didYouMean(value, targets)}`]);
    if (params.url && ['target', 'port', 'path'].includes(name))
      mistakes.push([name, `${name} has no effect beside url; set one or the other`]);
    if (name !== 'thresholds') continue;
    for (const text of value.split(thresholdSeparator).map((each) => each.trim()))
      if (text && !shortThreshold.test(text) && !nativeThreshold.test(text))
        mistakes.push([name, `"${text}" is not a threshold such as "p95<200" or "http_req_waiting: p(95)<200"`]);
  }
  return mistakes;
}
