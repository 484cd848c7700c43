import { type OperatorConfig, operatorConfig } from '../api/config.ts';
import { storeOn } from './store.ts';

/**
 * The local hub allows everything, since its one user is root on this machine already. Only the address is unknown
 * until it runs, so a preview can pass a name in its place.
 */
export function localHubConfig(address: string): OperatorConfig {
  return operatorConfig.parse({
    policy: { hubTargetNamespaces: ['*'], podSecurity: 'privileged' },
    hub: { address },
    images: { local: true },
    store: storeOn(address),
  });
}
