import { randomBytes } from 'node:crypto';
import type { KubeObject } from './objects.ts';

type Subject = Pick<KubeObject, 'apiVersion' | 'kind' | 'metadata'>;

export function eventAbout(
  { apiVersion, kind, metadata: { name, namespace, uid } }: Subject,
  { type, reason, message }: { type: 'Normal' | 'Warning'; reason: string; message: string },
): KubeObject {
  const now = new Date().toISOString();
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { namespace, name: `${name.slice(0, 200).replace(/[-.]+$/, '')}.${randomBytes(8).toString('hex')}` },
    involvedObject: { apiVersion, kind, name, namespace, uid },
    type,
    reason,
    message,
    source: { component: 'petri' },
    firstTimestamp: now,
    lastTimestamp: now,
    count: 1,
  };
}
