import { imagePackages } from '../tools/pins.ts';

export const localRegistry = 'petri.local';
export const pauseImage = `${localRegistry}/pause:latest`;
export const argoexecImage = `${localRegistry}/argoexec:latest`;

/** A name that no image can have. Trying again cannot help. */
export class BadImageName extends Error {
  override name = 'BadImageName';
}

/** What goes into an image, on top of busybox. Sorted, so that `k6/jq` and `jq/k6` are one image. */
export type Recipe = { conda: string[]; debian: string[]; argoexec: boolean; toxiproxy: boolean };

const maxPackages = 16;
// Starts and ends with a letter or digit, so neither installer can take it for an option or a pattern.
const packagePattern = /^[a-z0-9]+(?:(?:\.|_{1,2}|-+)[a-z0-9]+)*$/;
// micromamba would read these as files.
const fileNamePattern = /\.(?:conda|bz2|ya?ml|txt|json|lock)$/;
const versionPattern = /^\d[0-9a-z_.]{0,62}$/;
const builtInImages = ['busybox', 'pause', 'argoexec', 'toxiproxy'];

export function isLocalImage(image: string): boolean {
  return image.startsWith(`${localRegistry}/`);
}

/** Reads `petri.local/PACKAGE[/PACKAGE...][:VERSION]`. */
export function recipeOf(image: string): Recipe {
  const refuse = (cause: string): never => {
    throw new BadImageName(`Image ${JSON.stringify(image.slice(0, 200))}: ${cause}`);
  };
  if (!isLocalImage(image)) refuse(`only images named ${localRegistry}/... are assembled`);
  if (image.length > 255) refuse('the name is longer than 255 characters');
  const [path = '', tag = 'latest', ...rest] = image.slice(localRegistry.length + 1).split(':');
  if (rest.length > 0 || path.includes('@')) refuse('an assembled image cannot be named by a digest');
  const parts = [...new Set(path.split('/'))];
  if (parts.length > maxPackages) refuse(`an image holds at most ${maxPackages} packages`);
  for (const part of parts) {
    if (!packagePattern.test(part.replace(/^deb-/, '')) || fileNamePattern.test(part))
      refuse(`${JSON.stringify(part)} is not a package's name`);
  }
  if (parts.includes('redis-server') && parts.includes('valkey-server')) {
    refuse('valkey-server brings a redis-server of its own, which is Valkey. Use an image for each');
  }
  const conda = parts.filter((part) => !part.startsWith('deb-') && !builtInImages.includes(part));
  const versions = new Map(Object.entries(imagePackages));
  if (tag !== 'latest') {
    if (!conda[0] || conda[0] !== parts[0] || !versionPattern.test(tag)) {
      refuse('a tag is a version of the first package, which must be from conda-forge. Leave the tag out');
    }
    versions.set(parts[0] ?? '', tag);
  }
  // OpenSearch starts through bash scripts, and its package does not say so.
  if (conda.includes('opensearch') && !conda.includes('bash')) conda.push('bash');
  return {
    conda: conda.map((name) => (versions.has(name) ? `${name}=${versions.get(name)}` : name)).sort(),
    debian: parts.flatMap((part) => (part.startsWith('deb-') ? [part.slice(4)] : [])).sort(),
    argoexec: parts.includes('argoexec'),
    toxiproxy: parts.includes('toxiproxy'),
  };
}
