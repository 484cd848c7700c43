// The oldest releases of Argo's controllers that Petri works with, held against the tags of their images.
import type { Kube } from '../../kube/client.ts';
import { pods } from '../../results/collect/target.ts';
import { type Diagnosis, problem } from './finding.ts';

/** By the last part of the image's name. */
const oldest = {
  argocd: { version: '3.1', needs: 'oci:// sources and a stable server-side diff' },
  'workflow-controller': { version: '3.6', needs: "session tokens for a run's artifacts" },
};

/** Undefined where the controller is new enough, or its image does not say. */
export async function tooOld(
  hub: Kube,
  namespace: string | undefined,
  program: keyof typeof oldest,
): Promise<Diagnosis | undefined> {
  const { version, needs } = oldest[program];
  const containers = (await hub.list(pods, { namespace })).flatMap(({ spec }) => spec?.containers ?? []);
  const tags = containers.flatMap(
    ({ image = '' }) => new RegExp(`(?:^|/)${program}:v?(\\d+\\.\\d+)`).exec(image)?.[1] ?? [],
  );
  const old = tags.find((tag) => tag.localeCompare(version, 'en', { numeric: true }) < 0);
  return old ? problem(`it is version ${old}. Petri needs ${version} or later, for ${needs}`) : undefined;
}
