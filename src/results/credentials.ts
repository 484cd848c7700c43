import { artifactsName } from '../api/config-store.ts';
import { labels } from '../api/names.ts';
import type { Kube } from '../kube/client.ts';
import { type Secret, secrets, secretValue } from '../kube/objects.ts';
import { listSome } from './target.ts';

/** Every credential that Petri handed to the run in that namespace, in each form that a step might print. */
export async function credentialsIn(hub: Kube, namespace: string, signal?: AbortSignal): Promise<string[]> {
  return (await listSome(hub, secrets, { namespace, labelSelector: labels.uid }, signal)).flatMap(credentialsOf);
}

function credentialsOf(secret: Secret): string[] {
  const keys = secret.metadata.name === artifactsName ? Object.keys(secret.data ?? {}) : ['kubeconfig', 'token'];
  return keys.flatMap((key) => {
    const [encoded, plain] = [secret.data?.[key], secretValue(secret, key)];
    if (!encoded || !plain) return [];
    if (key !== 'kubeconfig') return [encoded, plain];
    const inline = [...plain.matchAll(/\b(token|client-key-data)"?:\s*["']?([^\s"',]+)/g)].flatMap(
      ([, field, value = '']) => {
        const pem = field === 'token' ? '' : Buffer.from(value, 'base64').toString();
        return [value, ...pem.split('\n').filter((line) => !line.startsWith('-----'))];
      },
    );
    return [encoded, ...inline];
  });
}
