import { resultPrefix } from '../../api/config/store.ts';
import { type Redact, redactor } from '../../api/masking/redact.ts';
import type { Log, Result } from '../format.ts';
import { ArtifactMasker, maxRewrittenBytes } from '../collect/mask-artifact.ts';
import { maskItem } from '../mask-result.ts';
import type { Store, StoredObject } from './store.ts';

const maxLogTotal = 256 * 2 ** 20;

/** A result folder that is being written to the store. Each file is listed in `result` once it is there. */
export class Upload {
  readonly store: Store;
  readonly result: Result;
  readonly signal: AbortSignal;
  readonly redact: Redact;
  readonly #masker: ArtifactMasker;
  readonly #taken = new Set(['artifacts/steps']);
  #logBytes = 0;

  /** No file gets any of `secretValues`. */
  constructor(store: Store, result: Result, secretValues: string[], signal: AbortSignal) {
    this.store = store;
    this.result = result;
    this.signal = signal;
    this.redact = redactor(secretValues);
    this.#masker = new ArtifactMasker(secretValues);
  }

  keyOf(path: string): string {
    return resultPrefix(this.result.uid) + path;
  }

  /** A path that no other file has, even on a disk that ignores case. */
  reservePath(folder: string, name: string): string {
    const base = `${folder}/${fileName(maskItem(name, this.redact))}`;
    let path = base;
    for (let copy = 2; this.#taken.has(path.toLowerCase()); copy++) path = `${base}-${copy}`;
    this.#taken.add(path.toLowerCase());
    return path;
  }

  /** False where the logs have reached their cap. Those of failures are always kept. */
  async addLog(log: Omit<Log, 'bytes'>, text: string): Promise<boolean> {
    const body = Buffer.from(this.redact(text));
    if (!log.failed && this.#logBytes + body.length > maxLogTotal) {
      this.result.missing.push(`the log of ${log.name}: the run's logs pass ${maxLogTotal / 2 ** 20} MiB`);
      return false;
    }
    this.#logBytes += body.length;
    await this.store.put(this.keyOf(log.path), body, this.signal);
    this.result.logs.push({ ...log, bytes: body.length });
    return true;
  }

  /** False where the artifact holds a secret value and is too large to rewrite, and so is left out. */
  async addArtifact(object: StoredObject, path: string): Promise<boolean> {
    const { store, signal } = this;
    const bytes = object.bytes <= maxRewrittenBytes ? await store.read(object.key, signal) : undefined;
    const masked = bytes && (await this.#masker.mask(bytes));
    if (!masked && (await this.#masker.occursIn(await store.open(object.key, signal), /\.t?gz$/.test(path))))
      return false;
    if (masked && masked !== bytes) await store.put(this.keyOf(path), masked, signal);
    else await store.copy(object, this.keyOf(path), signal);
    return true;
  }
}

export function fileName(text: string): string {
  const plain = text.replace(/[^-\w.]+/g, '-').replace(/^[-.]+|[-.]+$/g, '') || 'unnamed';
  return plain.length > 120 ? `${plain.slice(0, 60)}--${plain.slice(-58)}` : plain;
}
