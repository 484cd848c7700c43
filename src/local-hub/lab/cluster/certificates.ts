// The X.509 library reads decorator metadata as it loads, so this import has to come first.
import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { generateKeyPairSync, KeyObject, type webcrypto } from 'node:crypto';
import { isIP } from 'node:net';

/** PEM text. */
export type Certificate = { cert: string; key: string };

/** Kubernetes takes a client's user name from its certificate's CN, and its group from O. */
export type Identity = { user: string; group?: string };

export type Authority = {
  cert: string;
  key: string;
  client(identity: Identity): Promise<Certificate>;
  server(name: string, hosts: string[]): Promise<Certificate>;
};

const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };
const hourMs = 3_600_000;

export async function createAuthority(name: string): Promise<Authority> {
  const keys = await newKeys();
  const root = await x509.X509CertificateGenerator.createSelfSigned({
    name: [{ CN: [name] }],
    keys,
    signingAlgorithm: algorithm,
    ...validity(),
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  const issuedBy = await x509.AuthorityKeyIdentifierExtension.create(keys.publicKey);

  async function issue({ user, group }: Identity, extensions: x509.Extension[]): Promise<Certificate> {
    const own = await newKeys();
    const cert = await x509.X509CertificateGenerator.create({
      subject: [...(group ? [{ O: [group] }] : []), { CN: [user] }],
      issuer: root.subjectName,
      publicKey: own.publicKey,
      signingKey: keys.privateKey,
      signingAlgorithm: algorithm,
      ...validity(),
      extensions: [new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true), issuedBy, ...extensions],
    });
    return pemOf(cert, own);
  }

  return {
    ...pemOf(root, keys),
    client: (identity) => issue(identity, [new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth])]),
    server: (user, hosts) =>
      issue({ user }, [
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
        new x509.SubjectAlternativeNameExtension(
          hosts.map((value): x509.JsonGeneralName => ({ type: isIP(value) ? 'ip' : 'dns', value })),
        ),
      ]),
  };
}

/** The key that signs service account tokens. */
export function createSigningKey(): { privateKey: string; publicKey: string } {
  return generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    privateKeyEncoding: { type: 'sec1', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });
}

function newKeys(): Promise<CryptoKeyPair> {
  return crypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
}

/** Longer than the longest TTL, since nothing renews a certificate; and valid already, should the clock step back. */
function validity(): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(Date.now() - hourMs), notAfter: new Date(Date.now() + 5 * 365 * 24 * hourMs) };
}

function pemOf(cert: x509.X509Certificate, { privateKey }: CryptoKeyPair): Certificate {
  const key = KeyObject.from(privateKey as webcrypto.CryptoKey).export({ type: 'sec1', format: 'pem' });
  return { cert: `${cert.toString('pem')}\n`, key: key.toString() };
}
