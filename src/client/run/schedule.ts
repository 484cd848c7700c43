import { runName, type Schedule, type ScheduleManifest, schedules, type ScheduleStatus } from '../../api/schedule.ts';
import { type Context, printJson } from '../../cli/context.ts';
import { indented } from '../../cli/output/summary.ts';
import { painter, printable, table } from '../../cli/output/terminal.ts';
import { type KubeObject, namespaces } from '../../kube/objects.ts';
import { waitFor } from '../../kube/watch.ts';
import { InputError } from '../../system/errors.ts';
import { flagsFor, type Hub } from '../hub.ts';
import { checkSecretsAllowed, type SecretValues, sendSecrets } from '../secrets/workflow-secrets.ts';
import type { Conclusion } from './finish.ts';

const unseen = 'The operator has not seen it yet. If that lasts, run `petri doctor`.';

/** A Schedule has no outcome to wait for, so `petri run` puts it on the hub, over any earlier version, and returns. */
export async function installSchedule(
  { context, options, hub, progress }: Conclusion,
  manifest: ScheduleManifest,
  secrets: SecretValues,
): Promise<number> {
  const { name, namespace = 'default' } = manifest.metadata;
  if (name === undefined) throw new InputError('A Schedule needs metadata.name.');
  if (hub.credentials) await hub.kube.apply({ apiVersion: 'v1', kind: namespaces.kind, metadata: { name: namespace } });
  await checkSecretsAllowed(hub.kube, namespace, secrets);
  hub.snapshots?.use(namespace, await hub.kube.get(schedules, { name, namespace }));
  const applied = await hub.kube.apply<KubeObject>({
    ...manifest,
    metadata: { ...manifest.metadata, name, namespace },
  });
  await sendSecrets(hub.kube, applied, secrets);
  const { message, nextRunAt } = (await acknowledged(hub, applied)) ?? { message: unseen };
  progress.stop();
  const flags = flagsFor(options, namespace);
  if (options.json) printJson(context, { kind: manifest.kind, name, namespace, message, nextRunAt });
  else
    context.stdout.write(
      `Schedule ${name} is on the hub. ${printable(message ?? '')}\n  Its runs:  petri status ${name}${flags}\n  Remove:    petri teardown ${name}${flags}\n`,
    );
  return 0;
}

/** A local hub that is let go of before its operator knows of the Schedule would find itself idle, and end. */
function acknowledged(hub: Hub, { metadata }: KubeObject): Promise<ScheduleStatus | undefined> {
  const { name, namespace, generation = 0 } = metadata;
  const patience = AbortSignal.timeout(15_000);
  return waitFor(hub.kube, schedules, { name, namespace, signal: patience }, (latest) =>
    (latest?.status?.observedGeneration ?? -1) >= generation ? latest?.status : undefined,
  ).catch(() => undefined);
}

/** For `petri status`. */
export function scheduleState({ stdout, env }: Context, { metadata, spec, status }: Schedule): string {
  const paint = painter(stdout, env);
  const runs = [
    ...(status?.active ?? [])
      .filter((name) => !status?.history?.some((run) => runName(run) === name))
      .map((name) => [name, 'live', '']),
    ...(status?.history ?? []).map((run) => [
      runName(run),
      run.verdict ?? '-',
      printable(run.message ?? '').replaceAll('\n', ' '),
    ]),
  ];
  const head = `${paint('bold', metadata.name)}: ${printable(`${spec.cron} (${spec.timeZone})`)}\n`;
  const state = indented(status?.message ?? unseen);
  return head + state + (runs.length > 0 ? `\n${paint('bold', 'Runs')}\n${table(runs, '  ')}` : '');
}
