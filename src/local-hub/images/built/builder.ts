// What builds an image from a Dockerfile: buildah, or the user's container engine.

export type BuildRequest = {
  /** A name of one part, such as `web`. */
  name: string;
  context: string;
  /** Beside it is the file of what to leave out of the context: its own name, and `.dockerignore`. */
  dockerfile: string;
  target?: string;
  args: Record<string, string>;
  /** By id, the files that `RUN --mount=type=secret` reads. */
  secrets?: Record<string, string>;
  /** The `petri.local` images that the Dockerfile names. */
  bases: string[];
  platform?: string;
};

export type Builder = {
  /** Builds into the store of built images, and gives the digest. A failed build rejects with ProgramFailed. */
  build(request: BuildRequest): Promise<string>;
  /** Sends an image of that store to a repository, and gives its digest there. */
  push(name: string, digest: string, repository: string): Promise<string>;
};

/** The flags that Docker, Podman and buildah share, and the context. */
export function buildArgs(
  { context, dockerfile, target, args, secrets = {}, platform }: BuildRequest,
  tag: string,
): string[] {
  return [
    `--tag=${tag}`,
    `--file=${dockerfile}`,
    ...(target ? [`--target=${target}`] : []),
    ...(platform ? [`--platform=${platform}`] : []),
    ...Object.entries(args).map(([name, value]) => `--build-arg=${name}=${value}`),
    ...Object.entries(secrets).map(([id, file]) => `--secret=id=${id},src=${file}`),
    context,
  ];
}
