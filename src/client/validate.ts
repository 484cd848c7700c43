import { localDefaults } from '../api/config/config.ts';
import { type Checked, type CheckOptions, checkPaths } from '../manifests/project.ts';
import { type Lookup, nothingOnHub } from '../manifests/resolve.ts';
import type { Overrides } from '../manifests/run.ts';
import { builtInNames } from '../workflows/built-in.ts';
import { unknownFaultSubjects } from './fault-subjects.ts';
import { hubPolicyProblems } from './hub-policy.ts';
import type { HubConnection } from './hub.ts';
import { unusedImages } from './images/unused-images.ts';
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
      inspect: async (run) => [
        ...(await unusedImages(session, run, { install: false })),
        ...(await unknownFaultSubjects(session, run, { install: false })),
      ],
    });
  } finally {
    await reference.close();
  }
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
