// The programs that the lab builds only for a run that needs them.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AddonName } from '../../providers/features/addons.ts';
import { buildFlags, ensureGoModule, type GoModule, goModuleFolder } from './go-module.ts';
import type { Installer } from './install-once.ts';
import type { LabSettings } from '../settings.ts';

const descriptions: Record<AddonName, Pick<GoModule, 'title' | 'estimate'>> = {
  'metrics-server': {
    title: 'metrics-server for a HorizontalPodAutoscaler',
    estimate: 'about four minutes on two cores',
  },
  'kube-network-policies': {
    title: 'kube-network-policies for a NetworkPolicy',
    estimate: 'about two minutes on two cores',
  },
};

function goModule(name: AddonName): GoModule {
  return {
    name,
    ...descriptions[name],
    scratchGigabytes: 2,
    async build({ go, staged }) {
      await go('downloading modules', ['list', '-deps', 'tool']);
      await go('compiling', ['build', ...buildFlags, '-o', join(staged, name), 'tool']);
    },
  };
}

export function addonFolder(settings: LabSettings, name: AddonName): string {
  return goModuleFolder(settings, goModule(name));
}

export function isAddonBuilt(settings: LabSettings, name: AddonName): boolean {
  return existsSync(addonFolder(settings, name));
}

/** The path of the add-on's program, which the first call on a machine builds. */
export async function ensureAddon(installer: Installer, name: AddonName): Promise<string> {
  return join(await ensureGoModule(installer, goModule(name)), name);
}
