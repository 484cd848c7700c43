import type { Node } from '../cluster/node.ts';
import { AddonBuilds } from './builds.ts';

export type AddonContext = { node: Node; builds: AddonBuilds; signal: AbortSignal; log: (text: string) => void };
