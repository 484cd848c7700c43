// When the credentials of a kubeconfig stop working.
import { X509Certificate } from 'node:crypto';
import { hour, minute } from '../../api/duration.ts';
import type { Credentials } from '../../kube/kubeconfig.ts';

/** Tokens that do not say when they end, by how they begin: those of EKS and of Google. */
const lifetimes = { 'k8s-aws-v1.': 15 * minute, 'ya29.': hour };

/** At the latest, in milliseconds since 1970. Undefined where the credentials do not show it. */
export function expiryOf({ token, cert }: Credentials, now = Date.now()): number | undefined {
  try {
    if (!token) return cert ? Date.parse(new X509Certificate(cert).validTo) : undefined;
    const [, lifetime] = Object.entries(lifetimes).find(([prefix]) => token.startsWith(prefix)) ?? [];
    if (lifetime) return now + lifetime;
    const { exp } = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()) as { exp?: number };
    return exp === undefined ? Infinity : exp * 1000;
  } catch {
    return undefined;
  }
}
