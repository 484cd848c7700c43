import { existsSync, readFileSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import type { Environment } from '../system/environment.ts';

/** The host's bundle of certificate authorities, wherever its distribution or its user keeps it. */
export function systemCaFile(env: Environment): string | undefined {
  const usual = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/ca-bundle.pem'];
  return [env.SSL_CERT_FILE, ...usual].find((file) => file && existsSync(file));
}

/** As PEM, every authority that the lab trusts outside itself: the host's, and those in `extraFiles`. */
export function trustedCas(env: Environment, extraFiles: readonly string[]): string {
  const system = systemCaFile(env);
  const files = [system, env.NODE_EXTRA_CA_CERTS, ...extraFiles];
  const bundles = [...new Set(files)].flatMap((file) => (file && existsSync(file) ? [readFileSync(file, 'utf8')] : []));
  return `${[...(system ? [] : rootCertificates), ...bundles].join('\n')}\n`;
}
