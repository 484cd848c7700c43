import * as z from 'zod';
import { group } from './names.ts';

export type Column = { name: string; jsonPath: string; type?: 'string' | 'integer' | 'date'; wide?: boolean };

export type KindDefinition = {
  kind: string;
  shortNames: string[];
  scope: 'Namespaced' | 'Cluster';
  description: string;
  spec: z.ZodType;
  status?: z.ZodType;
  columns: Column[];
};

export type Crd = { apiVersion: string; kind: 'CustomResourceDefinition'; metadata: { name: string }; spec: object };

/** Only the operator writes status. Saying so spares the API server, and every watcher, a record of who set each field. */
const oneOwner = { 'x-kubernetes-map-type': 'atomic' };

export function crdOf({ kind, shortNames, scope, description, spec, status, columns }: KindDefinition): Crd {
  const singular = kind.toLowerCase();
  const age: Column = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
  const version = {
    name: 'v1alpha1',
    served: true,
    storage: true,
    subresources: status ? { status: {} } : {},
    additionalPrinterColumns: [...columns, age].map(({ name, jsonPath, type = 'string', wide }) => ({
      name,
      type,
      jsonPath,
      ...(wide && { priority: 1 }),
    })),
    schema: {
      openAPIV3Schema: {
        type: 'object',
        description,
        required: ['spec'],
        properties: { spec: structural(spec), ...(status && { status: { ...structural(status), ...oneOwner } }) },
      },
    },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${singular}s.${group}` },
    spec: {
      group,
      scope,
      names: { kind, singular, plural: `${singular}s`, shortNames, categories: ['petri'] },
      versions: [version],
    },
  };
}

/** The subset of OpenAPI that the API server takes. It prunes unknown fields itself, and refuses to be told so. */
function structural(schema: z.ZodType): object {
  return z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    override({ jsonSchema: node }) {
      if (node.additionalProperties === false || node['x-kubernetes-preserve-unknown-fields'])
        delete node.additionalProperties;
      if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
      if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
      delete node.propertyNames;
    },
  });
}
