import type { Experiment } from '../../api/experiment/experiment.ts';
import type { ClusterAccess } from '../../providers/provider.ts';
import type { Kube } from '../../kube/client.ts';
import type { Admission } from '../../lifecycle/experiment/observed.ts';
import type { ReconcilerContext } from '../context.ts';
import type { Children } from './children.ts';
import type { Clusters } from './clusters.ts';

/** What Experiments need beyond what every kind does. */
export type ExperimentContext = ReconcilerContext & {
  /** The hub, for what is done to the pods in a run's namespaces. */
  hubCluster: Kube;
  children: Children;
  clusters: Clusters;
  admit: (experiment: Experiment) => Promise<Admission>;
  connect: (access: ClusterAccess) => Kube;
  disconnect: (cluster: Kube) => void;
};
