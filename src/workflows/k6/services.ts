// The Services that a workflow's `k6-http` steps name.
import type { OperatorConfig } from '../../api/config/config.ts';
import type { Experiment } from '../../api/experiment/experiment.ts';
import { librariesOf } from '../libraries.ts';
import { k6Calls } from './calls.ts';

/** As a step's parameters have them, so `target` and `port` may be empty. */
export type WantedService = { target: string; service: string; port: string };

/** By `serviceKey`. A problem fails only a step that does use that Service. */
export type ServiceAddresses = Record<string, { address: string } | { problem: string }>;

export function serviceKey({ target, service, port }: WantedService): string {
  return [target, service, port].join(' ');
}

/** Every combination of the values that a step's parameters can have. */
export function k6Services(experiment: Experiment, config: OperatorConfig): WantedService[] {
  const { root, libraries } = librariesOf(experiment, config);
  const wanted = k6Calls(experiment.spec, root, libraries).flatMap(({ given: call }) => {
    const valuesOf = (name: string): string[] => {
      const values = call.filter((each) => each.name === name).map(({ value }) => value);
      return values.length > 0 ? values : [''];
    };
    return valuesOf('service')
      .filter(Boolean)
      .flatMap((service) =>
        valuesOf('target').flatMap((target) => valuesOf('port').map((port) => ({ target, service, port }))),
      );
  });
  return [...new Map(wanted.map((each) => [serviceKey(each), each])).values()];
}
