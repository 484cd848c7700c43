import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { labSettings } from '../settings.ts';
import { ensureArgoWorkflows } from './argo-workflows.ts';
import { installOnce } from './install-once.ts';

async function setUp() {
  const cache = await mkdtemp(join(tmpdir(), 'petri-install-'));
  onTestFinished(() => rm(cache, { recursive: true }));
  const installer = { settings: labSettings({ PETRI_CACHE: cache }), progress: () => undefined };
  return { cache, installer, folder: join(cache, 'tool') };
}

async function whole(staged: string): Promise<void> {
  await mkdir(staged);
  await writeFile(join(staged, 'whole'), '');
}

describe.runIf(process.platform === 'linux')('an install', () => {
  it('runs once, however many ask at the same time', async () => {
    const { installer, folder } = await setUp();
    let runs = 0;
    const install = () =>
      installOnce(installer, folder, (staged) => {
        runs++;
        return whole(staged);
      });
    await Promise.all([install(), install(), install(), install()]);
    await install();
    expect(runs).toBe(1);
  });

  it('leaves nothing that looks installed when it fails', async () => {
    const { cache, installer, folder } = await setUp();
    const failing = installOnce(installer, folder, (staged) =>
      whole(staged).then(() => Promise.reject(new Error('no'))),
    );
    await expect(failing).rejects.toThrow('no');
    expect(await readdir(cache)).toEqual(['tool.lock']);
  });

  it('waits for another process, and starts afresh when that one is killed half way', async () => {
    const { cache, installer, folder } = await setUp();
    const script = `
      import { mkdirSync } from 'node:fs';
      import { installOnce } from ${JSON.stringify(new URL('install-once.ts', import.meta.url).href)};
      await installOnce({ settings: { hostEnv: {} } }, process.argv[1], async (staged) => {
        mkdirSync(staged + '/half', { recursive: true });
        console.log('half way');
        await new Promise((resolve) => setTimeout(resolve, 60_000));
      });`;
    const other = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '--eval', script, folder]);
    onTestFinished(() => void other.kill('SIGKILL'));
    await once(other.stdout, 'data');
    expect(existsSync(folder)).toBe(false);

    const said: string[] = [];
    const progress = (text: string) => {
      said.push(text);
      other.kill('SIGKILL');
    };
    await installOnce({ ...installer, progress }, folder, whole);
    expect(said).toEqual(['Waiting for another install of tool']);
    expect(await readdir(folder)).toEqual(['whole']);
    expect((await readdir(cache)).sort()).toEqual(['tool', 'tool.lock']);
  });
});

it('says what a folder of ready Argo Workflows programs lacks', async () => {
  const { cache, installer } = await setUp();
  await writeFile(join(cache, 'argoexec'), '', { mode: 0o755 });
  const settings = labSettings({ PETRI_ARGO_WORKFLOWS: cache });
  await expect(ensureArgoWorkflows({ ...installer, settings })).rejects.toThrow('has no program workflow-controller.');
});
