import type { Template } from '../template.ts';
import { capacityScript, searchScript } from './capacity-scripts.ts';
import { k6FilesName, k6InputsName, k6ParametersAnnotation, k6WorkFolder } from './inputs.ts';
import { figuresScript, judgeScript, recordedScript } from './judge-scripts.ts';
import { loadScript, optionsScript, unansweredScript } from './load-scripts.ts';
import { type K6TemplateName, k6Parameters } from './parameters.ts';
import { runScript } from './run-script.ts';
import { hubScript, mergeScript, releaseScript, shareScript, startScript } from './runner-scripts.ts';
import { requestScript, scheduleScript, settingsScript, waitScript } from './scripts.ts';
import { meetScript, slicesScript, turnsScript } from './slice-scripts.ts';
import { thresholdsScript } from './thresholds.ts';
import { histogramScript, timelineProgram, timelineScript } from './timeline-scripts.ts';

const sharedPrograms = {
  'run.sh': runScript,
  'settings.js': settingsScript,
  'thresholds.js': thresholdsScript,
  'schedule.js': scheduleScript,
  'search.js': searchScript,
  'wait.js': waitScript,
  'request.js': requestScript,
  'unanswered.js': unansweredScript,
  'options.js': optionsScript,
  'load.js': loadScript,
  'slices.js': slicesScript,
  'turns.js': turnsScript,
  'timeline.awk': timelineProgram,
  'histogram.js': histogramScript,
  'timeline.js': timelineScript,
  'merge.js': mergeScript,
  'recorded.js': recordedScript,
  'figures.js': figuresScript,
  'judge.js': judgeScript,
};

const ownPrograms: Record<K6TemplateName, Record<string, string>> = {
  'k6-http': {
    'hub.js': hubScript,
    'start.js': startScript,
    'release.js': releaseScript,
    'share.js': shareScript,
    'meet.js': meetScript,
  },
  'k6-capacity': { 'capacity.js': capacityScript },
};

const podFacts = {
  'parameters.json': `metadata.annotations['${k6ParametersAnnotation}']`,
  'own-pod': 'metadata.name',
  'own-workflow': "metadata.labels['workflows.argoproj.io/workflow']",
  'own-node': "metadata.annotations['workflows.argoproj.io/node-name']",
};

/** `container` holds the image and its settings. */
export function k6Template(container: object, templateName: K6TemplateName = 'k6-http'): Template {
  const programs = { ...sharedPrograms, ...ownPrograms[templateName] };
  const items = Object.entries(podFacts).map(([path, fieldPath]) => ({ path, fieldRef: { fieldPath } }));
  const parameters = Object.entries(k6Parameters[templateName]).map(([name, each]) => ({
    name,
    default: each.default ?? '',
  }));
  const sources = [
    { downwardAPI: { items } },
    { configMap: { name: k6InputsName } },
    { configMap: { name: k6FilesName, optional: true } },
  ];
  return {
    name: 'load',
    metadata: { annotations: { [k6ParametersAnnotation]: '{{inputs.parameters}}' } },
    inputs: {
      // Petri itself numbers the runners.
      parameters: [...parameters, { name: 'runner', default: '1' }],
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
