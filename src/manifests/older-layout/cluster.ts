// `cluster.yaml`, which had no schema.
import { type ClusterSpec, clusterSpec } from '../../api/experiment/cluster.ts';
import { type Document, isRecord, partOf, valueAt } from '../yaml/yaml.ts';
import { type Migration, note } from './migration.ts';

const providers = new Map<string, ClusterSpec['type']>([
  ...(['local', 'kind', 'vcluster', 'gke', 'talos', 'hub'] as const).map((type) => [type, type] as const),
  ['gcp', 'gke'],
  ['google', 'gke'],
]);

const machineTypes = new Map([
  ['small', 'e2-medium'],
  ['medium', 'e2-standard-4'],
  ['large', 'e2-standard-8'],
]);

const fields = new Map([
  ...['zone', 'nodeCount', 'machineType', 'diskSizeGb', 'preemptible', 'spot'].map((name) => [name, name] as const),
  ['nodes', 'nodeCount'],
  ['workers', 'nodeCount'],
]);

export function convertCluster(file: Document, migration: Migration): ClusterSpec {
  const wrapper = ['cluster', 'spec'].find((key) => isRecord(valueAt(file.value, [key])));
  const document = wrapper ? partOf(file, [wrapper]) : file;
  const settings = isRecord(document.value) ? document.value : {};
  const providerKey = 'provider' in settings ? 'provider' : 'type';
  const provider = document.textAt([providerKey]) || 'local';
  const type = providers.get(provider.toLowerCase());
  if (!type) note(migration, document, [providerKey], `Petri has no provider "${provider}", so this cluster is local`);

  let cluster: ClusterSpec = { type: type ?? 'local' };
  for (const [key, written] of Object.entries(settings)) {
    if (key === providerKey) continue;
    const size = key === 'size' && type === 'gke' ? machineTypes.get(document.textAt([key]) ?? '') : undefined;
    const field = size ? 'machineType' : fields.get(key);
    const changed = clusterSpec.safeParse(
      size ? { machineType: size, ...cluster } : { ...cluster, [field ?? key]: written },
    );
    if (field && changed.success && cluster.type !== 'local') cluster = changed.data;
    else
      note(
        migration,
        document,
        [key],
        `dropped ${key}: a ${cluster.type} cluster has no such setting, or not with that value`,
      );
  }
  return cluster;
}
