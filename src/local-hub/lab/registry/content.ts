/** A manifest or a blob, as the registry serves it. */
export type Content = { digest: string; size: number; mediaType: string; source: Buffer | { file: string } };

/** `reference` is a tag or a digest. `host` is the registry in the image's name. */
export type Wanted = { host: string; repository: string; kind: 'manifests' | 'blobs'; reference: string };

/** A pull that cannot be served, with the HTTP status to say so. */
export class PullRefused extends Error {
  override name = 'PullRefused';
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function isDigest(reference: string): boolean {
  return /^sha256:[0-9a-f]{64}$/.test(reference);
}
