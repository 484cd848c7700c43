import type { Kube } from '../../../kube/client.ts';
import type { Credentials } from '../../../kube/kubeconfig.ts';
import type { Sandbox } from '../sandbox.ts';
import type { Keys } from './control-plane.ts';
import type { NodeFacts } from './node-programs.ts';

/** A cluster's one node, once its programs can be started. */
export type Node = {
  facts: NodeFacts;
  sandbox: Sandbox;
  keys: Keys;
  /** The admin's credentials, with the address at which this machine reaches the API server. */
  connection: Credentials;
  kube: Kube;
  /** The `host:port` at which this machine reaches a port of the node. */
  reach(port: number): Promise<string>;
};
