import { experiments } from '../../api/resources.ts';
import { isVacated } from '../../api/experiment/status.ts';
import { resourceOf } from '../../kube/objects.ts';
import { conclude, type ConcludeOptions, followAndSave } from '../../client/run/finish.ts';
import { type Context, printJson } from '../context.ts';
import { requestEnd } from '../../client/run/follow.ts';
import { settingsFor, withHub } from '../../client/hub.ts';
import { Progress } from '../output/progress.ts';
import { findRecord } from '../../client/records.ts';
import { seeComparison } from '../../client/run/wait.ts';
import { describeUndownloaded } from '../output/undownloaded.ts';

export function teardown(context: Context, name: string, options: ConcludeOptions): Promise<number> {
  return withHub(context, options, async (hub) => {
    const record = await findRecord(hub, name, options);
    hub.snapshots?.use(record.metadata.namespace, record);
    const conclusion = { context, options, hub, progress: new Progress(context), ignoreVerdict: true };
    switch (record.kind) {
      case 'Experiment': {
        await requestEnd(hub, experiments, record, 'petri teardown');
        const { saver, seen } = await followAndSave(conclusion, record, ({ status }) => isVacated(status));
        return conclude(conclusion, saver, seen);
      }
      case 'Comparison':
        await requestEnd(hub, resourceOf(record), record, 'petri teardown');
        return seeComparison(conclusion, record);
      case 'Schedule':
        await hub.kube.remove(resourceOf(record), record.metadata, { uid: record.metadata.uid });
        if (options.json) printJson(context, { kind: record.kind, name: record.metadata.name, deleted: true });
        else {
          const saved = hub.credentials ? await describeUndownloaded(settingsFor(context, options).stateDir) : '';
          context.stdout.write(
            `Schedule ${record.metadata.name} is deleted, and its Experiments go with it.\n${saved}`,
          );
        }
        return 0;
    }
  });
}
