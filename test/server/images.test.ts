import { execFileSync } from 'node:child_process';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ensureImage, saveImageArchive } from '../../src/local-hub/images/assemble.ts';
import { directAccess } from '../../src/local-hub/lab/network/host-access.ts';
import { startRegistry } from '../../src/local-hub/lab/registry/registry.ts';
import { labSettings } from '../../src/local-hub/settings.ts';

const settings = labSettings(process.env);
const progress = () => undefined;
const tar = (...args: string[]) => execFileSync('tar', args, { encoding: 'utf8' });

describe.runIf(process.platform === 'linux')('an assembled image', () => {
  it('shares its base, records its versions, and leaves out headers and static libraries', async () => {
    const busybox = await ensureImage({ settings, progress }, 'petri.local/busybox');
    const { layers, config } = await ensureImage({ settings, progress }, 'petri.local/k6/jq');
    expect(busybox.layers).toEqual([layers[0]]);
    expect(JSON.parse(config.toString()).config.Labels).toMatchObject({ 'local.petri.package.k6': '1.2.3' });
    const files = tar('-tf', layers.at(-1)!.file).split('\n');
    expect(files).toContain('./opt/conda/bin/k6');
    expect(files.filter((file) => /\.[ah]$|\/man\//.test(file))).toEqual([]);
  });

  it('is saved for Kind under its full name', async () => {
    const archive = await saveImageArchive(settings, 'petri.local/busybox', progress);
    const [entry] = JSON.parse(tar('-xOf', archive, 'manifest.json'));
    expect(entry.RepoTags).toEqual(['petri.local/busybox:latest']);
    expect(tar('-tf', archive).split('\n')).toEqual(expect.arrayContaining([entry.Config, ...entry.Layers]));
  });

  it("names a misspelt package in the status line, which is all that reaches a pod's events", async () => {
    const registry = await startRegistry({ settings, access: directAccess('127.0.0.1'), prepare: [], log: progress });
    onTestFinished(() => registry.close());
    const { status, statusText } = await fetch(`${registry.url}/v2/jq/ngnix/manifests/latest`, { method: 'HEAD' });
    expect([status, statusText]).toEqual([400, 'conda-forge has no package named ngnix. Did you mean "nginx"?']);
  });
});
