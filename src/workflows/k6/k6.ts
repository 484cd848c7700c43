import { k6Settings } from './check.ts';
import { k6FilesName, k6InputsName, k6WorkFolder } from './inputs.ts';
import { figuresScript, judgeScript } from './judge-scripts.ts';
import { loadScript, optionsScript, unansweredScript } from './load-scripts.ts';
import { requestScript, runScript, scheduleScript, settingsScript, waitScript } from './scripts.ts';
import { thresholdsScript } from './thresholds.ts';
import type { Template } from '../template.ts';

const programs = {
  'run.sh': runScript,
  'settings.js': settingsScript,
  'thresholds.js': thresholdsScript,
  'schedule.js': scheduleScript,
  'wait.js': waitScript,
  'request.js': requestScript,
  'unanswered.js': unansweredScript,
  'options.js': optionsScript,
  'load.js': loadScript,
  'figures.js': figuresScript,
  'judge.js': judgeScript,
};

/** The pod reads its parameters from this annotation, in which Kubernetes expands neither `$$` nor `$(NAME)`. */
const parametersAnnotation = 'experiments.illm.io/k6-parameters';

/** `container` holds the image and its settings. */
export function k6Template(container: object): Template {
  const parameters = {
    path: 'parameters.json',
    fieldRef: { fieldPath: `metadata.annotations['${parametersAnnotation}']` },
  };
  const sources = [
    { downwardAPI: { items: [parameters] } },
    { configMap: { name: k6InputsName } },
    { configMap: { name: k6FilesName, optional: true } },
  ];
  return {
    name: 'load',
    metadata: { annotations: { [parametersAnnotation]: '{{inputs.parameters}}' } },
    inputs: {
      parameters: Object.entries(k6Settings).map(([name, setting]) => ({ name, default: setting.default ?? '' })),
      artifacts: Object.entries(programs).map(([file, data]) => ({
        name: file.replace('.', '-'),
        path: `${k6WorkFolder}/${file}`,
        raw: { data },
      })),
    },
    volumes: [
      { name: 'petri-k6-work', emptyDir: {} },
      { name: 'petri-k6-inputs', projected: { sources } },
    ],
    container: {
      ...container,
      command: ['sh', `${k6WorkFolder}/run.sh`, '/dev/termination-log'],
      volumeMounts: [
        { name: 'petri-k6-work', mountPath: k6WorkFolder },
        { name: 'petri-k6-inputs', mountPath: '/petri/inputs', readOnly: true },
      ],
    },
    outputs: {
      parameters: [
        {
          name: 'summary',
          globalName: '{{inputs.parameters.output}}',
          valueFrom: { path: `${k6WorkFolder}/summary.json`, default: '' },
        },
      ],
    },
  };
}
