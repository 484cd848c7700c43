import type { Template } from '../template.ts';
import { k6FilesName, k6InputsName, k6ParametersAnnotation, k6ProgramsName, k6WorkFolder } from './inputs.ts';
import { type K6TemplateName, k6Parameters } from './parameters.ts';

const podFacts = {
  'parameters.json': `metadata.annotations['${k6ParametersAnnotation}']`,
  'own-pod': 'metadata.name',
  'own-workflow': "metadata.labels['workflows.argoproj.io/workflow']",
  'own-node': "metadata.annotations['workflows.argoproj.io/node-name']",
};

/** `container` holds the image and its settings. */
export function k6Template(container: object, templateName: K6TemplateName = 'k6-http'): Template {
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
    },
    volumes: [
      { name: 'petri-k6-work', emptyDir: {} },
      { name: 'petri-k6-inputs', projected: { sources } },
      { name: k6ProgramsName, configMap: { name: k6ProgramsName } },
    ],
    container: {
      ...container,
      command: ['sh', '/petri/programs/run.sh', '/dev/termination-log'],
      volumeMounts: [
        { name: 'petri-k6-work', mountPath: k6WorkFolder },
        { name: 'petri-k6-inputs', mountPath: '/petri/inputs', readOnly: true },
        { name: k6ProgramsName, mountPath: '/petri/programs', readOnly: true },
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
