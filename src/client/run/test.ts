import { InputError } from '../../system/errors.ts';
import { withHub } from '../hub.ts';
import { findExperiment } from '../records.ts';
import { checkDestination, type SaveOptions } from '../results/run-saver.ts';
import type { Session } from '../session.ts';
import { type FinishedExperiment, waitForExperiment } from './finish.ts';
import { isDeployment, startTest } from './rounds.ts';

/** Runs the workflow of a deployed Experiment, and leaves it up. Each call measures anew. */
export function runWorkflow(session: Session, name: string, options: SaveOptions): Promise<FinishedExperiment> {
  return withHub(session, async (hub) => {
    const experiment = await findExperiment(hub, name, session);
    hub.snapshots?.use(experiment.metadata.namespace, experiment);
    if (!experiment.spec.workflow) throw new InputError(`${name} has no workflow to run.`);
    if (!isDeployment(experiment))
      throw new InputError(
        `${name} is not a deployment that stays up. Make one with petri deploy. For its results: petri results ${name}`,
      );
    await checkDestination('Experiment', options.results);
    return waitForExperiment(session, hub, await startTest(session, hub, experiment), options);
  });
}
