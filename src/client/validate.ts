import { localDefaults } from '../api/config/config.ts';
import { experimentSpecOf } from '../api/run-manifest.ts';
import { type Checked, type CheckOptions, checkPaths } from '../manifests/project.ts';
import { type Lookup, nothingOnHub } from '../manifests/resolve.ts';
import type { Overrides, Project } from '../manifests/run.ts';
import type { Diagnostic } from '../system/diagnostics.ts';
import { builtInNames } from '../workflows/built-in.ts';
import { hubPolicyProblems } from './hub-policy.ts';
import type { HubConnection } from './hub.ts';
import { kustomizeFor } from './render-programs.ts';
import { isRemote, type Session } from './session.ts';

export type CheckScope = Overrides & { schemaOnly?: boolean };

/** Every problem in the manifests at these paths. With `schemaOnly`, no reference is followed. */
export async function validatePaths(
  session: Session,
  paths: string[],
  { schemaOnly, cluster, namespace, trials }: CheckScope,
): Promise<Checked> {
  const reference = referenceHub(session);
  try {
    return await checkPaths(paths, {
      cluster,
      namespace,
      trials,
      stdin: session.stdin,
      kustomize: kustomizeFor(session, { install: false }),
      hubFor: schemaOnly ? undefined : reference.hubFor,
      denied: hubPolicyProblems,
      inspect: (run) => inspect(session, run),
    });
  } finally {
    await reference.close();
  }
}

/** What only rendering shows. Most manifests need none, and so do not wait for its code to load. */
async function inspect(session: Session, run: Project): Promise<Diagnostic[]> {
  const hasBuilds = run.gathered.components.some(({ builds }) => builds.length > 0);
  if (!hasBuilds && !experimentSpecOf(run.manifest).faults?.length) return [];
  const { unusedImages } = await import('./images/unused-images.ts');
  const { unknownFaultSubjects } = await import('./fault-subjects.ts');
  const options = { install: false };
  return [...(await unusedImages(session, run, options)), ...(await unknownFaultSubjects(session, run, options))];
}

type ReferenceHub = { hubFor: NonNullable<CheckOptions['hubFor']>; close(): Promise<unknown> };

/** The hub that a run would use. Reaching the local one costs more than the whole check, so it waits for a name that no file has. */
function referenceHub(session: Session): ReferenceHub {
  let opening: Promise<HubConnection | undefined> | undefined;
  const open = (): Promise<HubConnection | undefined> =>
    (opening ??= import('./hub.ts').then(({ openHub }) => openHub(session)));

  async function lookupIn(namespace: string): Promise<Lookup> {
    const hub = await open();
    return hub ? (await import('../operator/lookup.ts')).hubLookup(hub.kube, namespace) : nothingOnHub;
  }

  const defaults = localDefaults();
  return {
    async hubFor(namespace) {
      const lookup: Lookup = {
        component: async (name) => (await lookupIn(namespace)).component(name),
        template: async (name, clusterScope) =>
          !isRemote(session) && builtInNames.some((each) => each === name)
            ? undefined
            : (await lookupIn(namespace)).template(name, clusterScope),
        names: async (kind) => (await lookupIn(namespace)).names(kind),
      };
      return { lookup, config: (isRemote(session) && (await (await open())?.config())) || defaults };
    },
    close: async () => (await opening?.catch(() => undefined))?.close(),
  };
}
