import { Kube } from '../../../kube/client.ts';
import type { Sandbox } from '../sandbox.ts';
import type { Keys } from './control-plane.ts';
import type { NodeFacts } from './node-programs.ts';

/** A cluster whose programs have been started, and may not answer yet. */
export type Node = { facts: NodeFacts; sandbox: Sandbox; keys: Keys; kube: Kube };
