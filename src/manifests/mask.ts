import { maskManifest } from '../api/masking/mask-manifest.ts';
import { redactAll, redacted } from '../api/masking/redact.ts';

type Section = { objects: object[] };

/** For `petri plan`. The Secrets that Petri itself creates arrive masked, with their harmless fields left to read. */
export function maskCredentials<S extends Section>(sections: S[]): S[] {
  const isOwnSecret = (object: object | undefined): boolean => !!object && 'kind' in object && object.kind === 'Secret';
  const others = sections.map((section) => ({
    ...section,
    objects: section.objects.map((object) => (isOwnSecret(object) ? {} : object)),
  }));
  return redactAll(maskManifest(others), (text) => text.replaceAll(redacted, '(masked)')).map((section, index) => ({
    ...section,
    objects: section.objects.map((object, position) => {
      const original = sections[index]?.objects[position];
      return original && isOwnSecret(original) ? original : object;
    }),
  }));
}
