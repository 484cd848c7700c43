export const redacted = '[redacted]';

export type Redact = (text: string) => string;

const shapes: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w\s+/=]|\\n)*(?:-----END [A-Z ]*PRIVATE KEY-----)?/g, redacted],
  [/(client-key-data"?:\s*"?)[A-Za-z0-9+/=]{16,}/g, `$1${redacted}`],
  // A JSON Web Token, which is what a ServiceAccount's is.
  [/(?<![-\w])eyJ[-\w]{8,}\.[-\w]{8,}\.[-\w]{8,}/g, redacted],
  [/(authorization"?:\s*"?(?:bearer|basic) )[-\w.~+/=]{8,}/gi, `$1${redacted}`],
  // A password that is a variable is none, and neither is the user of `ssh://git@`.
  [/(:\/\/)[^\s/:@"'<>]{0,256}:(?![${])[^\s/@"'<>]{1,1024}@/g, `$1${redacted}@`],
  [/(https?:\/\/)[-\w.~%]{1,1024}@/g, `$1${redacted}@`],
];

/** Hides the given secrets, and whatever has the shape of a key, a token or a password in a URL. */
export function redactor(secrets: string[] = []): Redact {
  // A short one would match ordinary words. The longest go first, as one may hold another.
  const literals = secrets.filter(({ length }) => length >= 8).sort((a, b) => b.length - a.length);
  return (text) =>
    shapes.reduce(
      (rest, [shape, replacement]) => rest.replace(shape, replacement),
      literals.reduce((rest, secret) => rest.replaceAll(secret, redacted), text),
    );
}

/** A copy of a JSON value, with every string in it redacted. */
export function redactAll<T>(value: T, redact: Redact): T {
  return JSON.parse(JSON.stringify(value), (_, item: unknown) => (typeof item === 'string' ? redact(item) : item)) as T;
}
