import type { Path } from '../api/problems.ts';
import { redactor } from '../api/redact.ts';
import { mapStrings } from '../delivery/placeholders.ts';
import { valueAt } from './yaml.ts';

/** Names that hold a credential, as against `existingSecret` or `tokenPath`, which point to one. */
const credentialName = /(password|passwd|token|(api|secret|access|private)[-_]?key|(client|jwt|webhook)[-_]?secret)$/i;

const masked = '(masked)';

/** Masks each parameter, Helm value and variable that is named like a credential, and whatever looks like one. */
export function maskCredentials<T>(objects: T): T {
  const isCredential = (text: string, path: Path): boolean => {
    const field = path.at(-1);
    const name = field === 'value' || field === 'default' ? valueAt(objects, path.with(-1, 'name')) : field;
    return typeof name === 'string' && credentialName.test(name) && !/^(true|false|)$|^\{\{|^\$\(/.test(text);
  };
  const found: string[] = [];
  const named = mapStrings(objects, (text, path) => {
    if (!isCredential(text, path)) return text;
    // As it is, and as it reads within a patch, which is JSON.
    found.push(text, JSON.stringify(text).slice(1, -1));
    return masked;
  });
  // Those texts are looked for only where a placeholder can put them: a password such as `postgres` is a name elsewhere.
  const [withTexts, byShape] = [redactor(found), redactor()];
  const isFilled = (path: Path): boolean =>
    path.some((step) => step === 'helm' || step === 'kustomize') && path.at(-1) !== 'releaseName';
  return mapStrings(named, (text, path) => (isFilled(path) ? withTexts : byShape)(text)) as T;
}
