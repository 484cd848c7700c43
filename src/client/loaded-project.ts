import type { ClusterChoice } from '../api/experiment/cluster.ts';
import type { Revision } from '../api/revision.ts';
import type { ImageBuild } from '../manifests/local/image-builds.ts';
import type { LocalComponent } from '../manifests/local/local-component.ts';
import type { Project, ValidationContext } from '../manifests/run.ts';
import type { Diagnostic } from '../system/diagnostics.ts';
import type { Session } from './session.ts';

export type LoadedProject = Pick<Project, 'manifest' | 'images' | 'prepare'> & {
  /** As the user gave it. */
  path: string;
  /** What `--cluster` asked for. */
  cluster?: ClusterChoice;
  hubImages?: string[];
  builds: ImageBuild[];
  /** The state of the repository that the files were read from. */
  revision?: Revision;
  /** The user's files that the run is made of, without those of build contexts. */
  files: string[];
  warnings: Diagnostic[];
  /** Absent for a result folder. */
  local?: { folder: string; components: LocalComponent[] };
  /** Follows every reference. Reports new warnings, and throws an InputError with every error. */
  check(context: ValidationContext, session: Session): Promise<void>;
};
