import { type Comparison, comparisons } from '../api/comparison/comparison.ts';
import type { Experiment } from '../api/experiment/experiment.ts';
import { didYouMean } from '../api/problems.ts';
import { experiments } from '../api/resources.ts';
import { type Schedule, schedules } from '../api/schedule.ts';
import type { Resource } from '../kube/objects.ts';
import { InputError } from '../system/errors.ts';
import { type HubConnection, NotFoundError } from './hub.ts';
import type { HubOptions } from './session.ts';

export type StoredRecord = Experiment | Comparison | Schedule;

export const storedKinds: Resource<StoredRecord>[] = [experiments, comparisons, schedules];

/** NAME may be `kind/name`, for when two kinds share a name. */
export async function findRecord(
  { kube }: HubConnection,
  text: string,
  { namespace = 'default' }: HubOptions,
): Promise<StoredRecord> {
  const [name = '', prefix] = text.split('/').reverse();
  const kinds = storedKinds.filter(({ plural }) => prefix === undefined || plural.startsWith(prefix.toLowerCase()));
  const found = (
    await Promise.all(kinds.map(async (kind) => (name && (await kube.get(kind, { name, namespace }))) || []))
  ).flat();
  if (found.length > 1)
    throw new InputError(
      `"${name}" could be ${found.map(({ kind }) => `${kind.toLowerCase()}/${name}`).join(' or ')}. Say which.`,
    );
  if (found[0]) return found[0];
  const names = (
    await Promise.all(kinds.map(async (kind) => (await kube.pages(kind, { namespace }).next()).value?.items ?? []))
  ).flat();
  const hint =
    didYouMean(
      name,
      names.map(({ metadata }: StoredRecord) => metadata.name),
    ) || ' `petri ls -A` shows what there is.';
  throw new NotFoundError(`There is no "${text}" in the namespace "${namespace}".${hint}`);
}

export async function findExperiment(hub: HubConnection, name: string, options: HubOptions): Promise<Experiment> {
  const record = await findRecord(hub, name, options);
  if (record.kind === 'Experiment') return record;
  // A Comparison stands for its latest trial.
  const trial = record.kind === 'Comparison' && record.status?.trials?.findLast(({ uid }) => uid);
  if (trial) return findExperiment(hub, `experiment/${trial.experiment}`, options);
  throw new InputError(`"${name}" is a ${record.kind}. Name one of its Experiments; \`petri ls\` shows them.`);
}
