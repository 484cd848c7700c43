// What an experiment's clusters cost, from the admin's price table. A missing price is unknown, never zero.
import { type ClusterSpec, isShared } from './experiment/cluster.ts';
import { templateNamed, variablesIn } from './config/cluster-template.ts';
import { machineDefaults, type Prices, type ProvidersConfig } from './config/providers.ts';
import { hour } from './duration.ts';
import type { ExperimentSpec } from './experiment/experiment.ts';
import type { Cost, ExperimentStatus } from './experiment/status.ts';

export type Machines = {
  count: number;
  machineType: string;
  diskSizeGb: number;
  tier: 'standard' | 'spot' | 'preemptible';
};

type Defaults = { machineType: string; diskSizeGb: number; controlPlaneMachineType?: string };

export function workersOf(cluster: ClusterSpec, defaults: Defaults = machineDefaults): Machines {
  return {
    count: cluster.nodeCount ?? 1,
    machineType: cluster.machineType ?? defaults.machineType,
    diskSizeGb: cluster.diskSizeGb ?? defaults.diskSizeGb,
    tier: cluster.spot ? 'spot' : cluster.preemptible ? 'preemptible' : 'standard',
  };
}

/** A Talos control plane. It is never preemptible, since losing etcd loses the run. */
export function controlPlaneOf(cluster: ClusterSpec, defaults: Defaults = machineDefaults): Machines {
  const { machineType, diskSizeGb } = workersOf(cluster, defaults);
  return {
    count: cluster.controlPlaneCount ?? 3,
    machineType: defaults.controlPlaneMachineType ?? machineType,
    diskSizeGb,
    tier: 'standard',
  };
}

/** The nodes that creating this cluster adds, for the policy's cap. A virtual cluster counts as one. */
export function nodesOf(cluster: ClusterSpec): number {
  if (cluster.borrowFrom) return 0;
  const workers = workersOf(cluster).count;
  switch (cluster.type) {
    case 'hub':
    case 'existing':
      return 0;
    case 'local':
    case 'vcluster':
      return 1;
    case 'kind':
      // A single node is its own control plane.
      return workers === 1 ? 1 : workers + 1;
    case 'gke':
    case 'template':
      return workers;
    case 'talos':
      return workers + controlPlaneOf(cluster).count;
  }
}

/** `providers` supplies the admin's machine type and disk for the targets that name none. */
export function hourlyCost(
  spec: Pick<ExperimentSpec, 'targets'>,
  prices: Prices | undefined,
  providers: Partial<ProvidersConfig> = {},
): Cost {
  if (!prices) return { currency: 'USD' };
  // NaN stands for a missing price, and spreads through the sum.
  const hourly = sum(spec.targets.map(({ cluster }) => clusterPrice(cluster, prices, providers)));
  return { currency: prices.currency, ...(!Number.isNaN(hourly) && { hourly: rounded(hourly) }) };
}

function clusterPrice(cluster: ClusterSpec, prices: Prices, providers: Partial<ProvidersConfig>): number {
  const { type, template = '' } = cluster;
  if (isShared(type) || cluster.borrowFrom) return 0;
  const machines = billedMachines(cluster, providers).map(
    ({ count, machineType, diskSizeGb, tier }) =>
      count * ((prices.machines[machineType]?.[tier] ?? NaN) + diskSizeGb * (prices.diskGb ?? 0)),
  );
  return Number(type === 'template' ? prices.templates[template] : prices.clusters[type]) + sum(machines);
}

function billedMachines(cluster: ClusterSpec, { gke, talos, templates }: Partial<ProvidersConfig>): Machines[] {
  if (cluster.type === 'gke') return [workersOf(cluster, gke)];
  if (cluster.type === 'talos') return [workersOf(cluster, talos), controlPlaneOf(cluster, talos)];
  const template = templateNamed(templates, cluster.template);
  // A template whose size no target can change has one price.
  const isSized = template && ['nodeCount', 'machineType'].some((name) => variablesIn(template.objects).has(name));
  return isSized ? [workersOf(cluster, { machineType: '', diskSizeGb: 0, ...template.defaults })] : [];
}

/** Whether any target is a cluster that someone may be billed for, where a missing price is worth saying. */
export function mayBeBilled({ targets }: Pick<ExperimentSpec, 'targets'>): boolean {
  return targets.some(({ cluster }) => !['local', 'kind', 'hub'].includes(cluster.type));
}

/** From admission until the clusters are confirmed gone. Undefined where the price is unknown. */
export function costSoFar(
  status: Pick<ExperimentStatus, 'cost' | 'timeline'> | undefined,
  now: number | Date,
): number | undefined {
  const { cost, timeline } = status ?? {};
  if (cost?.hourly === undefined) return undefined;
  if (!timeline?.admitted) return 0;
  const end = timeline.clustersGone ? Date.parse(timeline.clustersGone) : Number(now);
  return rounded((cost.hourly * Math.max(0, end - Date.parse(timeline.admitted))) / hour);
}

/** `1.25 USD`, or `unknown`. Something that costs a little never reads as free. */
export function formatCost(amount: number | undefined, currency = 'USD'): string {
  if (amount === undefined) return 'unknown';
  return amount > 0 && amount < 0.01 ? `<0.01 ${currency}` : `${amount.toFixed(2)} ${currency}`;
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

/** Drops the noise of binary fractions. */
function rounded(amount: number): number {
  return Number(amount.toPrecision(12));
}
