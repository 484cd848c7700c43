// Tells a credential by the name of its parameter, Helm value, variable or header.

const credentialWord =
  /(password|passwd|passphrase|token|secret|apikey|secretkey|accesskey|privatekey|sessionid)$|^(pass|pwd|pw|pat|credentials?|creds|authorization|auth|bearer|cookie|jwt)$/;

/** The words that make a credential of `key`, which by itself is as often a cache key or a map key. */
const keyKinds =
  /^(api|secret|access|private|license|licence|signing|encryption|auth|master|app|application|client|account|subscription|session|shared|hmac|jwt|ssh|functions|admin|root|service|webhook|deploy|consumer|write|ingest|openai|anthropic|stripe)$/;

/** Endings that say how a credential is written, as in `password-b64`. */
const formWord = /^(\d+|value|b64|base|base64|hash|plain|plaintext|text|string|header|override)$/;

/** A name with one of these words points to a credential, or is a setting about credentials. */
const settingWord = /^(existing|use|enable|disable|create|generate|require|automount|mount|max|min|num|per|skip)$/;

const otherMeanings =
  /^((pull|tls|cert|certificate|ca|kubeconfig|external|from) secret|(proxy|first|second|last|single|multi|must|should|to|on) pass|(page|next|continuation|eos|bos|pad|stop|end|start|first|unk|sep) token)$/;

const switches =
  /^(true|false|null|nil|none|yes|no|on|off|auto|enabled|disabled|required|optional|include|omit|same-origin|basic|bearer|digest|oauth2?|oidc|ldap|jwt|trust|md5|scram-sha-256|m?tls|x509|saml|kerberos|sasl|hmac|iam|[hre]s\d{3}|token|api-?key|session|anonymous|string|undefined)$/i;

function wordsOf(name: string): string[] {
  return name
    .replace(/([a-z0-9])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .map((word) => word.replace(/(?<!^b|^base|^\d*)\d+$/, ''))
    .filter(Boolean);
}

/** True for `db-password` and `auth.apiKey`; false for `max-tokens`, `secretName` and `existingSecret`. */
export function isCredentialName(name: string): boolean {
  if (name.length > 300) return false;
  const words = wordsOf(name);
  while (formWord.test(words.at(-1) ?? '')) words.pop();
  const [last = '', before = ''] = words.toReversed();
  const lastSegment = wordsOf(name.slice(name.lastIndexOf('.') + 1));
  if (lastSegment.some((word) => settingWord.test(word)) || otherMeanings.test(`${before} ${last}`)) return false;
  if (last === 'key') return keyKinds.test(before);
  return credentialWord.test(last) || `${before} ${last}` === 'session id';
}

/** Whether the text only says where a value comes from: a variable or a placeholder, with or without `Bearer`. */
export function isReference(value: string): boolean {
  return /\{\{.*\}\}|\$\([\w.[\]-]+[) ]|\$\{[A-Za-z_]|^(\w+ )?\$([A-Z_][A-Z0-9_]*|[a-z_]+)$|\[redacted[-\]]/s.test(
    value.slice(0, 2000),
  );
}

/** False for what a field named like a credential also holds: nothing, a switch, a count, a file's path, a reference. */
export function mayBeCredential(value: string): boolean {
  const text = value.trim();
  return (
    !/^(\d{0,3}|\d{1,4}(ms|s|m|h|d)|\/(var|etc|run|mnt|tmp|home|opt|secrets?|vault)\/[\w./-]+)$/.test(text) &&
    !switches.test(text) &&
    !isReference(text)
  );
}

/** A parameter's value is data, so `pa${ss}word` is a password there, where a script's `${name}` is a variable. */
export function isCredentialParameter(name: string, value: string): boolean {
  const isPlaceholder = /\{\{\s*(=|(workflow|inputs)\.)|\$\(params\.|^(\w+ )?\{\{[^{}]*\}\}$/.test(
    value.slice(0, 2000),
  );
  return isCredential(name, isPlaceholder ? value : value.replace(/[${}]/g, '_'));
}

export function isCredential(name: string, value: string): boolean {
  return isCredentialName(name) && mayBeCredential(value);
}
