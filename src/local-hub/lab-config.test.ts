import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { repoCredentialSecrets } from './credentials.ts';
import { readLabConfig } from './lab-config.ts';
import { labSettings } from './settings.ts';

async function settingsWith(text: string) {
  const folder = await mkdtemp(join(tmpdir(), 'petri-config-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, 'lab.yaml'), text);
  return labSettings({ PETRI_LAB_CONFIG: join(folder, 'lab.yaml'), TOKEN: 'from-env' });
}

describe("the lab's configuration file", () => {
  it('may be absent', async () => {
    const settings = labSettings({ HOME: '/nonexistent' });
    expect(await readLabConfig(settings)).toEqual({
      storeImage: 'petri.local/minio-server',
      registries: [],
      repositories: [],
      caFiles: [],
    });
  });

  it('gives Argo CD a credential template for each repository', async () => {
    const settings = await settingsWith(`repositories:
      - {url: "https://git.test/team", username: me, passwordEnv: TOKEN}
      - {url: registry.test/charts, type: helm, username: me, password: typed}`);
    expect((await repoCredentialSecrets(settings, 'argocd')).map(({ stringData }) => stringData)).toEqual([
      { url: 'https://git.test/team', type: 'git', username: 'me', password: 'from-env' },
      { url: 'registry.test/charts', type: 'helm', username: 'me', password: 'typed', enableOCI: 'true' },
    ]);
  });

  it.each([
    ['registries:\n  - host: a.test\n    pasword: hunter2', ':3: registries.0.pasword: unknown field'],
    ['registries:\n  - host: https://a.test', ':2: registries.0.host: expected a host'],
    ['registries:\n  - {host: a.test, password: hunter2}', ':2: registries.0: give a username'],
    [
      'registries:\n  - host: a.test\n    username: me\n    passwordEnv: UNSET',
      ':4: registries.0.passwordEnv: that variable',
    ],
    ['registries:\n  - password: "hunter2', ':2: this is not valid YAML'],
    ['registries:\n  - password: *hunter2', ':2: this is not valid YAML'],
    ['caFiles: [absent.pem]', 'absent.pem does not exist'],
  ])('names the line of a mistake, and quotes no password: %j', async (text, expected) => {
    const message = await readLabConfig(await settingsWith(text)).then(String, (error: Error) => error.message);
    expect(message).toContain(expected);
    expect(message).not.toContain('hunter2');
  });
});
