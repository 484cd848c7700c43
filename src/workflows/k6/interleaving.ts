import type { OperatorConfig } from '../../api/config/config.ts';
import type { Bundle } from '../../api/experiment/bundle.ts';
import type { ExperimentSpec } from '../../api/experiment/experiment.ts';
import { librariesOf } from '../libraries.ts';
import { k6Calls } from './calls.ts';

/** Why a trial with this spec cannot share a load with others. `frozen` has the templates that its bundle lacks. */
export function interleavingObstacle(
  spec: ExperimentSpec,
  frozen: Bundle,
  config: Pick<OperatorConfig, 'images'>,
): string | undefined {
  const { root, libraries } = librariesOf({ spec, status: { phase: 'Pending', frozen } }, config);
  const [call, another] = k6Calls(spec, root, libraries);
  const hasRunners = call?.given.some(({ name, value }) => name === 'runners' && value !== '' && value !== '1');
  const cause = [
    call?.template !== 'k6-http' && 'this workflow has no k6-http step',
    another && 'this workflow has several k6 steps',
    hasRunners && 'this one has several runners',
    spec.faults?.length && 'this one has faults',
  ].find(Boolean);
  return cause ? `only one plain k6-http load can be interleaved, and ${cause}. Use method: paired` : undefined;
}
