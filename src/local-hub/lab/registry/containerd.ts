import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { builtRegistry } from '../../../api/revision.ts';
import { argoexecImage, localRegistry, pauseImage } from '../../images/names.ts';
import type { LabSettings } from '../../settings.ts';

/** Pulled while a node starts, so that its first pod waits for none of them. The pause image is busybox. */
export const nodeImages: readonly string[] = [pauseImage];

/** What the hub pulls besides, for its first workflow. */
export const hubImages: readonly string[] = [argoexecImage];

/** Fills containerd's `config_path` folder, so that every pull goes to the lab's registry first. */
export async function writeRegistryHosts(folder: string, registryUrl: string, { offline }: LabSettings): Promise<void> {
  const mirror = `[host."${registryUrl}"]\n  capabilities = ["pull", "resolve"]\n`;
  const only = `server = "${registryUrl}"\n[host]\n`;
  // With no `server`, containerd falls back on the image's own registry, and there a pod's pull secret counts.
  const hosts = { [localRegistry]: only, [builtRegistry]: only, _default: offline ? only : mirror };
  for (const [host, text] of Object.entries(hosts)) {
    await mkdir(join(folder, host), { recursive: true });
    await writeFile(join(folder, host, 'hosts.toml'), text);
  }
}

/** Arguments for `ctr`, within a node, that fetch and unpack an image for the kubelet. */
export function prepullArgs(hostsFolder: string, image: string): string[] {
  return ['--namespace', 'k8s.io', 'images', 'pull', '--hosts-dir', hostsFolder, image];
}
