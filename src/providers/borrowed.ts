import { makesNothing } from './hub.ts';
import type { ClusterRequest, Provider } from './provider.ts';

/** The cluster as the Experiment that holds it asked for it. */
export type Loan = { provider: Provider; request: ClusterRequest };

/** A trial's view of a cluster that another Experiment owns. `loan` gives the cause where there is none to be had. */
export function borrowedProvider(loan: () => Loan | string): Provider {
  return {
    ...makesNothing,
    clusterName({ target }) {
      const lent = loan();
      return typeof lent === 'string' ? target : lent.provider.clusterName(lent.request);
    },
    async check() {
      const lent = loan();
      return typeof lent === 'string' ? [lent] : [];
    },
    async observe() {
      const lent = loan();
      if (typeof lent === 'string') return { kind: 'failed', message: lent };
      const state = await lent.provider.observe(lent.request);
      return state.kind === 'absent' || state.kind === 'creating'
        ? { kind: 'creating', waitingFor: `Experiment ${lent.request.owner.name}` }
        : state;
    },
  };
}
