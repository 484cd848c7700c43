import type { ScheduleManifest } from '../api/schedule.ts';
import { namespaces } from '../kube/objects.ts';
import type { Conclusion } from './conclude.ts';
import { InputError, printJson } from './context.ts';
import { flagsFor } from './hub.ts';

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
