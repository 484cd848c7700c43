// Builds the add-ons that a run is seen to need before the run is submitted, so that no deadline covers the build.
import { existsSync } from 'node:fs';
import { type RunManifest, variantsOf } from '../../api/run-manifest.ts';
import { deliveriesOf } from '../../delivery/deliveries.ts';
import { LabFolder } from '../../local-hub/lab/folder.ts';
import type { LabSettings } from '../../local-hub/settings.ts';
import { ensureAddon, isAddonBuilt } from '../../local-hub/tools/addons.ts';
import type { Installer } from '../../local-hub/tools/install-once.ts';
import { type AddonName, addonNames } from '../../providers/features/addons.ts';
import { usesResourceMetrics } from '../../providers/features/autoscalers.ts';
import { messageOf } from '../../system/errors.ts';
import { renderSnapshots } from './render-snapshots.ts';

const kinds: Record<AddonName, string> = {
  'metrics-server': 'HorizontalPodAutoscaler',
  'kube-network-policies': 'NetworkPolicy',
};

/** What a workflow's manifests and scripts look like where they make such an object, matched against JSON. */
const madeByWorkflow: Record<AddonName, RegExp> = {
  'metrics-server': /kind\W+HorizontalPodAutoscaler\b|\bkubectl\b[^"]*\sautoscale\s/,
  'kube-network-policies': /kind\W+NetworkPolicy\b/,
};

/** For a run on the local hub, whose local folders have been snapshotted. Does nothing on a Kind hub. */
export async function buildNeededAddons(installer: Installer, manifest: RunManifest): Promise<void> {
  const { settings, progress, signal } = installer;
  const missing = addonNames.filter((name) => !isAddonBuilt(settings, name));
  if (missing.length === 0 || !existsSync(new LabFolder(settings.stateDir).lab)) return;
  for (const name of await neededAddons(settings, manifest, missing)) {
    await ensureAddon(installer, name).catch((error: unknown) => {
      signal?.throwIfAborted();
      // The lab tries again when the object appears. The run is refused then, unless its manifest waives the add-on.
      progress(`Could not build ${name}: ${messageOf(error)}`);
    });
  }
}

/** Those of `candidates` that the run's local sources or its workflow need. Remote sources are not fetched. */
export async function neededAddons(
  settings: LabSettings,
  manifest: RunManifest,
  candidates: readonly AddonName[],
): Promise<AddonName[]> {
  const specs = variantsOf(manifest).map(({ spec }) => ({
    ...spec,
    targets: spec.targets.filter(({ cluster }) => cluster.type === 'local' || cluster.type === 'hub'),
  }));
  const onLab = specs.filter(({ targets }) => targets.length > 0);
  const workflows = JSON.stringify(onLab.map(({ workflow, bundle }) => [workflow, { ...bundle, components: [] }]));
  const deliveries = onLab.flatMap(({ targets, bundle }) =>
    targets.flatMap((target) => deliveriesOf(target, bundle?.components ?? [])),
  );
  const objects = await renderSnapshots(
    settings,
    deliveries.map(({ sources }) => sources),
    candidates.map((name) => kinds[name]),
  );
  return candidates.filter(
    (name) =>
      madeByWorkflow[name].test(workflows) ||
      objects.some(
        (object) => object.kind === kinds[name] && (name !== 'metrics-server' || usesResourceMetrics(object)),
      ),
  );
}
