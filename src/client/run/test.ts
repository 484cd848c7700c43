import { annotations } from '../../api/names.ts';
import { experiments } from '../../api/resources.ts';
import { InputError } from '../../system/errors.ts';
import { withHub } from '../hub.ts';
import { findExperiment } from '../records.ts';
import { checkDestination, type SaveOptions } from '../results/run-saver.ts';
import type { Session } from '../session.ts';
import { type FinishedExperiment, waitForExperiment } from './finish.ts';

/** Runs the workflow of a deployed Experiment, and leaves it up. A run has one Workflow, so a second call repeats its outcome. */
export function runWorkflow(session: Session, name: string, options: SaveOptions): Promise<FinishedExperiment> {
  return withHub(session, async (hub) => {
    let experiment = await findExperiment(hub, name, session);
    hub.snapshots?.use(experiment.metadata.namespace, experiment);
    const { metadata, spec, status } = experiment;
    if (!spec.workflow) throw new InputError(`${name} has no workflow to run.`);
    await checkDestination('Experiment', options.results);
    if (status?.timeline?.ended) {
      session.notify(`${name} has had its run, and this is its outcome. To run it afresh, deploy it again.`);
    } else if (metadata.annotations?.[annotations.pauseAfter] === 'deploy') {
      const patch = { metadata: { uid: metadata.uid, annotations: { [annotations.pauseAfter]: 'workflow' } } };
      experiment = await hub.kube.patch(experiments, metadata, patch);
    }
    return waitForExperiment(session, hub, experiment, options);
  });
}
