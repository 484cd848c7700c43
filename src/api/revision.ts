// Which state of the user's repository a run measures, and which images were built from it.
import * as z from 'zod';
import type { Bundle } from './experiment/bundle.ts';
import { annotations } from './names.ts';

/** The registry name of the images that a local hub has built. */
export const builtRegistry = 'built.petri.local';

export function isBuiltImage(image: string): boolean {
  return image.startsWith(`${builtRegistry}/`);
}

export const revision = z.object({
  commit: z.string().optional().describe("The commit that the manifest's repository had checked out."),
  branch: z.string().optional(),
  dirty: z.boolean().optional().describe('Whether the working tree had uncommitted changes, which the run includes.'),
  against: z.object({ name: z.string(), commit: z.string() }).optional().describe('The baseline of `--against`.'),
  sources: z
    .array(z.object({ component: z.string(), targetRevision: z.string(), commit: z.string() }))
    .optional()
    .describe('What each source with `repoURL: .` resolved to.'),
  images: z
    .array(z.object({ component: z.string(), name: z.string(), digest: z.string() }))
    .optional()
    .describe('Each image that was built.'),
});

export type Revision = z.infer<typeof revision>;

export function builtImagesIn({ components = [] }: Bundle = {}): { component: string; name: string; built: string }[] {
  return components.flatMap(({ name: component, spec }) =>
    (spec.images ?? []).flatMap(({ name, built }) => (built ? { component, name, built } : [])),
  );
}

/** From the annotation that the command line writes. Anyone can edit that, so other text says nothing. */
export function revisionOf(metadata: { annotations?: Record<string, string> }, bundle?: Bundle): Revision | undefined {
  let recorded: Revision | undefined;
  try {
    recorded = revision.parse(JSON.parse(metadata.annotations?.[annotations.revision] ?? ''));
  } catch {}
  const images = builtImagesIn(bundle).map(({ built, ...image }) => ({ ...image, digest: built.replace(/.*@/, '') }));
  return images.length > 0 ? { ...recorded, images } : recorded;
}

/** Such as `main at 3f9c2a1d, with uncommitted changes`. */
export function describeRevision({ commit, branch, dirty }: Revision = {}): string | undefined {
  return commit && `${branch ? `${branch} at ` : ''}${commit.slice(0, 8)}${dirty ? ', with uncommitted changes' : ''}`;
}

/** Matches an image's name with any tag or digest, as JavaScript and Go both read it. */
export function imagePattern(name: string): string {
  const short = name.replace(/^docker\.io\/(library\/)?/, '').replaceAll('.', '\\.');
  return String.raw`(?:docker\.io/(?:library/)?)?${short}(?::[-\w.]*)?(?:@sha256:\w+)?`;
}
