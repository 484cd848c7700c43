import { annotations } from '../../api/names.ts';
import { experiments } from '../../api/resources.ts';
import { withHub } from '../../client/hub.ts';
import { findExperiment } from '../../client/records.ts';
import { checkDestination } from '../../client/results/run-saver.ts';
import type { ConcludeOptions } from '../../client/run/finish.ts';
import { InputError } from '../../system/errors.ts';
import type { Context } from '../context.ts';
import { Progress } from '../output/progress.ts';
import { see } from './run.ts';

/** Runs the workflow of what `petri deploy` put up, and leaves it up. A run has one Workflow, so a second call repeats its outcome. */
export function runWorkflow(context: Context, name: string, options: ConcludeOptions): Promise<number> {
  return withHub(context, options, async (hub) => {
    let experiment = await findExperiment(hub, name, options);
    hub.snapshots?.use(experiment.metadata.namespace, experiment);
    const { uid, annotations: notes } = experiment.metadata;
    if (!experiment.spec.workflow) throw new InputError(`${name} has no workflow to run.`);
    await checkDestination('Experiment', options.results);
    if (experiment.status?.timeline?.ended) {
      context.stderr.write(`${name} has had its run, and this is its outcome. To run it afresh, deploy it again.\n`);
    } else if (notes?.[annotations.pauseAfter] === 'deploy') {
      const patch = { metadata: { uid, annotations: { [annotations.pauseAfter]: 'workflow' } } };
      experiment = await hub.kube.patch(experiments, experiment.metadata, patch);
    }
    return see(
      { context, options, hub, progress: new Progress(context), interrupted: context.interruption() },
      experiment,
    );
  });
}
