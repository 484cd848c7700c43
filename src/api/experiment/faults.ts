// The faults that a run injects into what it deployed, and which object each one means.
import * as z from 'zod';
import { hour, minute, second } from '../duration.ts';
import { dnsLabel } from '../fields.ts';
import { didYouMean, type Problem } from '../problems.ts';

export const maxFaults = 50;

const timePattern = /^([0-9]{1,6}(\.[0-9]{1,3})?(ms|s|m|h)){1,4}$/;
const units = new Map(Object.entries({ ms: 1, s: second, m: minute, h: hour }));

const time = z.string().max(32).regex(timePattern, 'must be a time such as 200ms, 5s or 1m30s');
const reference = z.string().max(300);

export const fault = z.strictObject({
  at: time.describe('From the start of the load.'),
  kill: reference.optional().describe('Deletes the pods of a workload without grace, as in `deployment/web`.'),
  delay: time.optional().describe('Holds back each answer of the Service in `to` by this long.'),
  to: reference.optional().describe('The Service to delay, as in `service/redis`.'),
  cut: reference.optional().describe("Closes a Service's connections and refuses new ones, as in `service/redis`."),
  for: time.optional().describe('How long a delay or a cut lasts.'),
  target: dnsLabel(40).optional().describe('Needed only where several targets have an object of that name.'),
  namespace: dnsLabel().optional().describe('Needed only where several namespaces have one.'),
});

export const faultStatus = z.strictObject({
  startedAt: z.string().optional(),
  endedAt: z.string().optional(),
  pods: z.int().optional().describe('How many pods it killed.'),
});

export type Fault = z.infer<typeof fault>;
export type FaultStatus = z.infer<typeof faultStatus>;

/** A deployed object. One that is known only from its manifest may lack a namespace. */
export type Subject = { target: string; kind: string; name: string; namespace?: string };

type Run = {
  faults?: Fault[];
  targets: { name: string }[];
  workflow?: { template: string; params?: Record<string, string> };
};

/** By the words that kubectl takes. */
const kinds = new Map(
  Object.entries({ Deployment: 'deploy', StatefulSet: 'sts', DaemonSet: 'ds', Service: 'svc' }).flatMap(
    ([kind, short]) => [kind.toLowerCase(), `${kind.toLowerCase()}s`, short].map((word) => [word, kind] as const),
  ),
);

/** In milliseconds. */
export function faultTime(text: string | undefined): number {
  const parts = [...(text ?? '').matchAll(/([\d.]+)([a-z]+)/g)];
  return Math.round(parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (units.get(unit) ?? NaN), 0));
}

/** The field that names the fault's object. */
export function subjectField(each: Fault): 'kill' | 'cut' | 'to' {
  return each.kill !== undefined ? 'kill' : each.cut !== undefined ? 'cut' : 'to';
}

function wantedBy(each: Fault): { kind?: string; name: string } {
  const [, word = '', name = ''] = /^([A-Za-z]+)(?:\.apps)?\/([^/\s]+)$/.exec(each[subjectField(each)] ?? '') ?? [];
  return { kind: kinds.get(word.toLowerCase()), name };
}

/** Such as `kill deployment/web at 5s`. */
export function describeFault(each: Fault): string {
  const action = each.kill ? `kill ${each.kill}` : each.cut ? `cut ${each.cut}` : `delay ${each.to} by ${each.delay}`;
  return `${action} at ${each.at}${each.for ? ` for ${each.for}` : ''}`;
}

/** The one of `deployed` that the fault names, or why there is no single one. */
export function subjectOf<S extends Subject>(each: Fault, deployed: S[]): S | { problem: string } {
  const { kind, name } = wantedBy(each);
  const near = deployed.filter(
    ({ target, namespace = each.namespace }) =>
      target === (each.target ?? target) && namespace === (each.namespace ?? namespace),
  );
  const [found, ...others] = near.filter((object) => object.kind === kind && object.name === name);
  if (found && others.length === 0) return found;
  if (found) {
    const field = others.some(({ target }) => target !== found.target) ? 'target' : 'namespace';
    return { problem: `the run deploys several ${kind}s named "${name}". Say which, with ${field}` };
  }
  const choices = near
    .filter((object) => kinds.has(object.kind.toLowerCase()) && (object.kind === 'Service') === (kind === 'Service'))
    .map((object) => `${object.kind.toLowerCase()}/${object.name}`);
  const hint = choices.length > 0 ? ` It deploys: ${[...new Set(choices)].slice(0, 12).join(', ')}` : '';
  return { problem: `the run deploys no ${kind} "${name}".${hint}` };
}

export function faultProblems(spec: Run): Problem[] {
  const { faults = [], workflow } = spec;
  if (faults.length > 0 && !workflow)
    return [{ path: ['spec', 'faults'], message: 'faults need a workflow, from whose load their times count' }];
  return faults.flatMap((each, index) => {
    const mistake = shapeMistake(each, spec) ?? timeMistake(each, spec);
    return mistake ? { path: ['spec', 'faults', index, mistake[0]], message: mistake[1] } : [];
  });
}

type Mistake = [field: keyof Fault, message: string];

function shapeMistake(each: Fault, { targets }: Run): Mistake | undefined {
  const [action, another] = (['kill', 'delay', 'cut'] as const).filter((name) => each[name] !== undefined);
  if (!action || another) return [another ?? 'at', 'a fault has exactly one of kill, delay and cut'];
  if ((action === 'delay') !== (each.to !== undefined))
    return action === 'delay'
      ? ['delay', 'say which Service to delay, as in "to: service/redis"']
      : ['to', `${action} names its own object, so leave to out`];
  if ((action === 'kill') === (each.for !== undefined))
    return action === 'kill'
      ? ['for', 'a kill happens once, so leave for out']
      : [action, `say how long the ${action} lasts, as in "for: 5s"`];
  const { kind } = wantedBy(each);
  if (action === 'kill' && (!kind || kind === 'Service'))
    return ['kill', 'must name a workload, as in deployment/web, statefulset/db or daemonset/agent'];
  if (action !== 'kill' && kind !== 'Service') return [subjectField(each), 'must name a Service, as in service/redis'];
  const names = targets.map(({ name }) => name);
  return each.target === undefined || names.includes(each.target)
    ? undefined
    : ['target', `"${each.target}" is not a target.${didYouMean(each.target, names)}`];
}

function timeMistake(each: Fault, { workflow }: Run): Mistake | undefined {
  for (const field of ['for', 'delay'] as const)
    if (each[field] !== undefined && faultTime(each[field]) === 0) return [field, 'must be longer than 0s'];
  if (workflow?.template !== 'k6-http') return undefined;
  if (faultTime(each.at) < second)
    return ['at', 'must be 1s or later, since recovery is judged against the load before the fault'];
  const { duration, script, file } = workflow.params ?? {};
  const length = duration ?? (script || file ? '' : '10s');
  if (!timePattern.test(length) || faultTime(each.at) + faultTime(each.for) < faultTime(length)) return undefined;
  const event = each.for ? 'has ended' : 'begins';
  return ['at', `the load ends after ${length}, before this fault ${event}. Raise the workflow's duration`];
}
