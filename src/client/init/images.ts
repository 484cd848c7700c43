// Which Dockerfile builds which of the images that a repository's manifests name.
import { basename, dirname, join, resolve } from 'node:path';
import type { ComponentImage } from '../../api/component.ts';
import { statOf } from '../../manifests/files.ts';
import { pathWithin } from '../../manifests/local/folder-files.ts';
import { isPublicImage, repositoryOf } from './components.ts';
import { documentsIn, type Survey, textOf } from './survey.ts';

/** `dockerfile` and `context` are absolute. */
export type Build = { dockerfile: string; context: string; target?: string; args?: Record<string, string> };

const forDevelopment = /\b(dev|development|debug|test|tests|ci|k6|e2e|tools)\b/i;

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(/[a-z0-9]+/g) ?? [];
}

/** The Dockerfiles of what the repository ships. */
export function shippedDockerfiles({ root, dockerfiles }: Survey): string[] {
  const shipped = dockerfiles.filter((file) => !forDevelopment.test(pathWithin(root, file)));
  return shipped.length > 0 ? shipped : dockerfiles;
}

/** The builds for those of `images`, which have no tags, that the repository makes. */
export function matchImages(found: Survey, images: string[]): Map<string, Build> {
  const matched = new Map<string, Build>();
  const declared = found.buildFiles.flatMap(declaredBuilds);
  for (const image of images) {
    const build = declared.find((each) => each.image === image && statOf(each.dockerfile));
    if (build) matched.set(image, build);
  }
  const free = (): string[] =>
    shippedDockerfiles(found).filter((file) => ![...matched.values()].some(({ dockerfile }) => dockerfile === file));
  const take = (image: string, dockerfile: string): unknown => matched.set(image, buildOf(found.root, dockerfile));

  const pairs = images
    .flatMap((image) => free().map((file) => ({ image, file, score: likeness(found.root, image, file) })))
    .filter(({ score, image }) => score > (isPublicImage(image) ? 2 : 0) && !image.startsWith('petri.local/'))
    .sort((a, b) => b.score - a.score);
  for (const { image, file } of pairs) if (!matched.has(image) && free().includes(file)) take(image, file);

  const open = images.filter(
    (image) =>
      !matched.has(image) && (!isPublicImage(image) || (images.length === 1 && !image.startsWith('petri.local/'))),
  );
  const [file] = free().length === 1 ? free() : free().filter((each) => each === join(found.root, 'Dockerfile'));
  if (open[0] && open.length === 1 && file) take(open[0], file);
  return matched;
}

/** 3 where the image has the name of the Dockerfile's folder or suffix, 2 where its name ends so, and 1 where one holds the other. */
function likeness(root: string, image: string, dockerfile: string): number {
  const suffix = basename(dockerfile).replace(/[.-]?(Docker|Container)file[.-]?|\bprod(uction)?\b/gi, '');
  const folder =
    /^(\.?docker|build|src)$/.test(basename(dirname(dockerfile))) && dirname(dockerfile) !== root
      ? dirname(dirname(dockerfile))
      : dirname(dockerfile);
  const [own, name] = [wordsOf(suffix || basename(folder)), wordsOf(basename(image))];
  if (own.join('') === name.join('')) return 3;
  if (name.slice(-own.length).join() === own.join()) return 2;
  return own.every((word) => name.includes(word)) || name.every((word) => own.includes(word)) ? 1 : 0;
}

/** The context is the nearest folder, from the Dockerfile's own upwards, that has all that the Dockerfile copies. */
export function buildOf(root: string, dockerfile: string): Build {
  const copied = [...textOf(dockerfile).matchAll(/^\s*(?:COPY|ADD)\s+(?!.*--from)(.+)$/gim)]
    .flatMap(([, words = '']) =>
      words
        .replace(/[[\]",]/g, ' ')
        .trim()
        .split(/\s+/)
        .slice(0, -1),
    )
    .filter((path) => !/^--|[*?$]|:\/\/|^<</.test(path));
  for (let context = dirname(dockerfile); context.startsWith(root); context = dirname(context)) {
    const isOnlyForDocker =
      context !== root && /^(\.?docker|build)$/.test(basename(context)) && copied.every((path) => /^\.\/?$/.test(path));
    if (!isOnlyForDocker && copied.every((path) => statOf(join(context, path)))) return { dockerfile, context };
    if (context === root) break;
  }
  return { dockerfile, context: dirname(dockerfile) };
}

export function exposedPort({ dockerfile }: Build): number | undefined {
  const lastStage =
    textOf(dockerfile)
      .split(/^\s*FROM\s/im)
      .at(-1) ?? '';
  const port = /^\s*EXPOSE\s+(\d+)/im.exec(lastStage)?.[1];
  return port ? Number(port) : undefined;
}

export function imageEntry(root: string, name: string, { dockerfile, context, target, args }: Build): ComponentImage {
  const path = pathWithin(context, dockerfile);
  return {
    name,
    context: pathWithin(root, context) || '.',
    ...(path !== 'Dockerfile' && { dockerfile: path }),
    target,
    args,
  };
}

type Declared = { context?: string; dockerfile?: string; target?: string; args?: unknown; buildArgs?: unknown };
type BuildFile = {
  services?: Record<string, { image?: string; build?: string | Declared } | null>;
  build?: { artifacts?: { image?: string; context?: string; docker?: Declared }[] };
};

/** What a file of Compose or of Skaffold says. */
function declaredBuilds(file: string): (Build & { image: string })[] {
  return (documentsIn(file) as BuildFile[])
    .flatMap(({ services, build }) => [
      ...Object.values(services ?? {}).flatMap((each) =>
        each?.build
          ? { image: each.image, ...(typeof each.build === 'string' ? { context: each.build } : each.build) }
          : [],
      ),
      ...(build?.artifacts ?? []).map(({ image, context, docker }) => ({ image, context, ...docker })),
    ])
    .flatMap(
      ({
        image,
        context: path = '.',
        dockerfile = 'Dockerfile',
        target,
        args,
        buildArgs,
      }: Declared & { image?: string }) => {
        const context = resolve(dirname(file), path);
        const given = args ?? buildArgs ?? {};
        const pairs = Array.isArray(given) ? given.map((pair) => String(pair).split(/=(.*)/s)) : Object.entries(given);
        const fixed = pairs.filter(
          ([, value]) => value !== null && value !== undefined && !/\$|\{\{/.test(String(value)),
        );
        const values =
          fixed.length > 0 ? Object.fromEntries(fixed.map(([name, value]) => [name, String(value)])) : undefined;
        return image
          ? { image: repositoryOf(image), context, dockerfile: resolve(context, dockerfile), target, args: values }
          : [];
      },
    );
}
