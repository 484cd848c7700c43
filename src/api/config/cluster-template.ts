// An entry of `providers.templates`: a kind of cluster, as the objects that a controller on the hub makes it from.
import * as z from 'zod';
import { hostName, machineType } from '../experiment/cluster.ts';
import { dnsLabel, stringMap } from '../fields.ts';

/** What Petri fills in for `${name}`, besides the template's own `variables`. */
export const builtInVariables = [
  'name',
  'namespace',
  'nodeCount',
  'machineType',
  'diskSizeGb',
  'zone',
  'region',
  'spot',
  'preemptible',
  'labels',
  'expiresAt',
] as const;

/** `${name}`, or `${name?one:other}` to choose between two words by a Boolean. */
export const variableReference = /\$\{(\w+)(?:\?([^:}]*):([^}]*))?\}/g;

export function variablesIn(value: unknown): Set<string> {
  return new Set([...JSON.stringify(value).matchAll(variableReference)].map(([, name = '']) => name));
}

const state = z.union(
  [
    z.strictObject({ condition: z.string().min(1) }),
    z.strictObject({ field: z.string().min(1), equals: z.union([z.string(), z.number(), z.boolean()]) }),
  ],
  { error: 'must be {condition: TYPE}, or {field: PATH, equals: VALUE}' },
);

const object = z.looseObject({
  apiVersion: z.string().min(1),
  kind: z.string().min(1),
  plural: z.string().regex(/^[a-z][a-z0-9]*$/, "must be the kind's name in RBAC rules, such as clusters"),
  metadata: z
    .strictObject({
      name: z.string().min(1).default('${name}'),
      labels: stringMap.default({}),
      annotations: stringMap.default({}),
    })
    .prefault({}),
  ready: state.optional().describe('Makes the object a part of the cluster, which is awaited and deleted in order.'),
  failed: state.optional().describe('Ends the run at once. Without it, `timeouts.provision` decides.'),
});

export const clusterTemplate = z
  .strictObject({
    nameLimit: z.int().min(20).max(63).default(40).describe('The longest `${name}` that the cloud takes.'),
    leaksResources: z.boolean().default(true).describe('Whether load balancers and disks would outlast the cluster.'),
    defaults: z
      .strictObject({ machineType, zone: dnsLabel(), diskSizeGb: z.int().min(10) })
      .partial()
      .default({})
      .describe('For targets that name none.'),
    variables: stringMap.default({}).describe('Further values for `${name}`.'),
    labels: stringMap.default({}).describe("Cloud labels, besides Petri's own."),
    objects: z.array(object).min(1),
    kubeconfig: z
      .strictObject({
        secret: z.string().min(1).default('${name}-kubeconfig'),
        key: z.string().min(1).default('value'),
        exchange: z.boolean().default(true).describe('Sign in once, and make a ServiceAccount whose token lasts.'),
      })
      .prefault({}),
    address: z
      .union([z.strictObject({ nodes: z.enum(['InternalIP', 'ExternalIP']) }), z.strictObject({ fixed: hostName })], {
        error: 'must be {nodes: InternalIP}, {nodes: ExternalIP} or {fixed: HOST}',
      })
      .default({ nodes: 'InternalIP' })
      .describe("Where the hub's pods reach the cluster's node ports."),
  })
  .superRefine(({ objects, variables, kubeconfig }, context) => {
    const refuse = (message: string, ...path: PropertyKey[]): void =>
      context.addIssue({ code: 'custom', message, path });
    const known = [...builtInVariables, ...Object.keys(variables)];
    const checkVariables = (value: unknown, ...path: PropertyKey[]): void => {
      const unknown = [...variablesIn(value)].find((name) => !known.includes(name));
      if (unknown) refuse(`there is no variable \${${unknown}}. There are: ${known.join(', ')}`, ...path);
    };
    if (!objects.some(({ ready }) => ready)) refuse('one object at least must have "ready"', 'objects');
    const names = objects.map(({ apiVersion, kind, metadata }) => [apiVersion, kind, metadata.name].join());
    for (const [index, each] of objects.entries()) {
      checkVariables(each, 'objects', index);
      if (
        [...variablesIn(each.metadata.name)].some(
          (name) => !['name', 'namespace', ...Object.keys(variables)].includes(name),
        )
      )
        refuse(
          "a name takes only ${name}, ${namespace} and the template's own variables",
          'objects',
          index,
          'metadata',
        );
      if (each.failed && !each.ready) refuse('an object with "failed" needs "ready" too', 'objects', index);
      if (names.indexOf(names[index] ?? '') < index)
        refuse(`an earlier ${each.kind} has the same name. Set metadata.name`, 'objects', index);
    }
    checkVariables(kubeconfig.secret, 'kubeconfig', 'secret');
    for (const name of builtInVariables.filter((each) => Object.hasOwn(variables, each)))
      refuse('Petri fills this variable in itself', 'variables', name);
  });

export type ClusterTemplate = z.output<typeof clusterTemplate>;
export type ObjectState = z.output<typeof state>;

export function templateNamed(
  templates: Record<string, ClusterTemplate> = {},
  name: string = '',
): ClusterTemplate | undefined {
  return Object.hasOwn(templates, name) ? templates[name] : undefined;
}
