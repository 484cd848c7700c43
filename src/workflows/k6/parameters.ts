// The parameters of the built-in templates that run k6.
import { durationPattern } from '../../api/duration.ts';

export type Setting = { default?: string; pattern?: RegExp; expected?: string };

const count = { pattern: /^[1-9][0-9]{0,6}$/, expected: 'a whole number above zero' };
const time = { pattern: durationPattern, expected: 'a duration such as 30s or 5m' };

const shared: Record<string, Setting> = {
  url: { pattern: /^https?:\/\/[^\s/]+\S*$/, expected: 'an http or https URL' },
  target: {},
  service: {
    pattern: /^([a-z0-9][-a-z0-9]*\/)?[a-z][-a-z0-9]*(:[a-z0-9][-a-z0-9]*)?$/,
    expected: 'the name of a Service, such as web, web:8080 or shop/web:http',
  },
  port: { pattern: /^[1-9][0-9]{0,4}$/, expected: 'a port number' },
  path: { default: '/', pattern: /^\/\S*$/, expected: 'a path that starts with "/"' },
  method: { default: 'GET', pattern: /^[A-Z]+$/, expected: 'an HTTP method in capitals' },
  headers: { pattern: /^\s*(?:[-\w]+:.*(?:\n\s*|$))*$/, expected: 'one "Name: value" on each line' },
  body: {},
  users: count,
  warmup: { ...time, default: '0s' },
  wait: { ...time, default: '30s' },
  script: {},
  file: {},
  urlVariable: { pattern: /^[A-Za-z_]\w*( +[A-Za-z_]\w*)*$/, expected: 'names of variables, with spaces between them' },
  output: { default: 'k6-summary', pattern: /^[A-Za-z][-\w]*$/, expected: 'letters, digits, "-" and "_"' },
};

export const k6Parameters = {
  'k6-http': {
    ...shared,
    rate: count,
    duration: { ...time, pattern: new RegExp(`(?=.*[1-9])${durationPattern.source}`) },
    thresholds: {},
    runners: { default: '1', pattern: /^([1-9]|[1-4][0-9]|50)$/, expected: 'a whole number from 1 to 50' },
  } as Record<string, Setting>,
  'k6-capacity': {
    ...shared,
    holds: {},
    maxRate: { ...count, default: '100000' },
    stepDuration: {
      default: '5s',
      pattern: /^(([3-9]|[1-9][0-9]|[1-5][0-9]{2}|600)s|([1-9]|10)m)$/,
      expected: 'a duration from 3s to 10m, in seconds or in minutes',
    },
  } as Record<string, Setting>,
};

export type K6TemplateName = keyof typeof k6Parameters;
