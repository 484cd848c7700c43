import { experiments } from '../../api/resources.ts';
import { isVacated } from '../../api/status.ts';
import { resourceOf } from '../../kube/objects.ts';
import { conclude, type ConcludeOptions } from '../conclude.ts';
import { type Context, printJson } from '../context.ts';
import { follow, requestEnd } from '../follow.ts';
import { withHub } from '../hub.ts';
import { Progress } from '../progress.ts';
import { findRecord } from '../records.ts';
import { seeComparison } from '../run-comparison.ts';

export function teardown(context: Context, name: string, options: ConcludeOptions): Promise<number> {
  return withHub(context, options, async (hub) => {
    const record = await findRecord(hub, name, options);
    const conclusion = { context, options, hub, progress: new Progress(context), ignoreVerdict: true };
    switch (record.kind) {
      case 'Experiment':
        await requestEnd(hub, experiments, record, 'petri teardown');
        return conclude(conclusion, await follow(hub, record, conclusion.progress, ({ status }) => isVacated(status)));
      case 'Comparison':
        await requestEnd(hub, resourceOf(record), record, 'petri teardown');
        return seeComparison(conclusion, record);
      case 'Schedule':
        await hub.kube.remove(resourceOf(record), record.metadata, { uid: record.metadata.uid });
        if (options.json) printJson(context, { kind: record.kind, name: record.metadata.name, deleted: true });
        else context.stdout.write(`Schedule ${record.metadata.name} is deleted, and its Experiments go with it.\n`);
        return 0;
    }
  });
}
