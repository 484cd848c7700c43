// `runners: N` makes one `k6-http` step into N steps that run side by side.
import { callsOf, hookCalls, type Template, type TemplateSpec } from '../template.ts';
import { isK6 } from './inputs.ts';

/** Sends each call that may ask for several runners to a template that starts them. It changes `spec`, which has no `templateRef`. */
export function splitAmongRunners(spec: TemplateSpec): void {
  const asksForSeveral = (parameters: { name: string; value?: unknown }[] = []): boolean =>
    parameters.some(({ name, value }) => name === 'runners' && value !== '' && String(value) !== '1');
  const sites = [...hookCalls(spec, []), ...spec.templates.flatMap((each) => callsOf(each))].map(({ site }) => site);
  for (const load of spec.templates.filter(isK6)) {
    const split = splitTemplate(load);
    const callers = sites.filter((site) => site.template === load.name && asksForSeveral(site.arguments?.parameters));
    const isEntry = spec.entrypoint === load.name && asksForSeveral(spec.arguments?.parameters);
    for (const site of callers) site.template = split.name;
    if (isEntry) spec.entrypoint = split.name;
    if (isEntry || callers.length > 0) spec.templates.push(split);
  }
}

/** The first runner judges the whole load, so only its summary is an output. `hub.js` knows the runners by these names. */
function splitTemplate({ name: template, inputs }: Template): Template {
  const parameters = (inputs?.parameters ?? []).filter(({ name }) => name !== 'runner');
  const passed = parameters.map(({ name }) => ({ name, value: `{{inputs.parameters.${name}}}` }));
  const others = [
    ...passed.filter(({ name }) => name !== 'output'),
    { name: 'output', value: '' },
    { name: 'runner', value: '{{item}}' },
  ];
  const count = '{{inputs.parameters.runners}}';
  return {
    name: `${template}-runners`,
    inputs: { parameters },
    steps: [
      [
        { name: 'runner-1', template, arguments: { parameters: passed } },
        {
          name: 'runner',
          template,
          arguments: { parameters: others },
          withSequence: { start: '2', end: count },
          when: `${count} > 1`,
        },
      ],
    ],
    outputs: {
      parameters: [{ name: 'summary', valueFrom: { parameter: '{{steps.runner-1.outputs.parameters.summary}}' } }],
    },
  };
}
