import type { AddonName } from '../../../providers/features/addons.ts';
import { ensureAddon, isAddonBuilt } from '../../tools/addons.ts';
import type { Installer } from '../../tools/install-once.ts';

/** The add-ons' programs, for all the clusters of one lab. A build outlasts the cluster that asked for it. */
export class AddonBuilds {
  readonly #installer: Installer;
  readonly #underWay = new Map<AddonName, Promise<string>>();

  constructor(installer: Installer) {
    this.#installer = installer;
  }

  isBuilt(name: AddonName): boolean {
    return isAddonBuilt(this.#installer.settings, name);
  }

  program(name: AddonName): Promise<string> {
    const path =
      this.#underWay.get(name) ?? ensureAddon(this.#installer, name).finally(() => this.#underWay.delete(name));
    this.#underWay.set(name, path);
    return path;
  }

  /** Call after the installer's signal has fired. Resolves once the builds have removed their scratch folders. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#underWay.values());
  }
}
