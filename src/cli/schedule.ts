import type { Schedule, ScheduleManifest } from '../api/schedule.ts';
import { namespaces } from '../kube/objects.ts';
import type { Conclusion } from './conclude.ts';
import { type Context, InputError, printJson } from './context.ts';
import { flagsFor } from './hub.ts';
import { indented } from './summary.ts';
import { painter, printable, table } from './terminal.ts';

/** A Schedule has no outcome to wait for, so `petri run` puts it on the hub, over any earlier version, and returns. */
export async function installSchedule(
  { context, options, hub, progress }: Conclusion,
  manifest: ScheduleManifest,
): Promise<number> {
  const { name, namespace = 'default' } = manifest.metadata;
  if (name === undefined) throw new InputError('A Schedule needs metadata.name.');
  if (hub.credentials) await hub.kube.apply({ apiVersion: 'v1', kind: namespaces.kind, metadata: { name: namespace } });
  await hub.kube.apply({ ...manifest, metadata: { ...manifest.metadata, name, namespace } });
  progress.stop();
  const flags = flagsFor(options, namespace);
  if (options.json) printJson(context, { kind: manifest.kind, name, namespace });
  else
    context.stdout.write(
      `Schedule ${name} is on the hub.\n  Its runs:  petri ls${flags}\n  Remove:    petri teardown ${name}${flags}\n`,
    );
  return 0;
}

/** For `petri status`. */
export function scheduleState({ stdout, env }: Context, { metadata, spec, status }: Schedule): string {
  const paint = painter(stdout, env);
  const runs = [
    ...(status?.active ?? [])
      .filter((name) => !status?.history?.some(({ experiment }) => experiment === name))
      .map((name) => [name, 'live', '']),
    ...(status?.history ?? []).map(({ experiment, verdict, message }) => [
      experiment,
      verdict ?? '-',
      printable(message ?? '').replaceAll('\n', ' '),
    ]),
  ];
  const head = `${paint('bold', metadata.name)}: ${printable(`${spec.cron} (${spec.timeZone})`)}\n`;
  const state = indented(status?.message ?? 'The operator has not seen it yet. If that lasts, run `petri doctor`.');
  return head + state + (runs.length > 0 ? `\n${paint('bold', 'Runs')}\n${table(runs, '  ')}` : '');
}
