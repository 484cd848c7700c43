import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { type LabSettings, labSettings } from '../../src/local-hub/settings.ts';
import { debianLayout, ensureDebianPackages, hasApt } from '../../src/local-hub/tools/debian.ts';
import type { Environment } from '../../src/system/environment.ts';
import { findProgram, InstallError, isProgram, systemFolders } from '../../src/system/programs.ts';

type Installation = { executablePath: string; env: Environment };

const names = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const packages = ['chromium', 'chromium-common', 'fonts-inter', 'fonts-dejavu-core'];
const advice = 'Install Chromium or Chrome, and put it on PATH or name its program in PETRI_CHROMIUM.';

/** The one named in PETRI_CHROMIUM, else one on PATH, else Debian's, which is unpacked into the cache once. */
async function ensureChromium(env: Environment): Promise<Installation> {
  const named = env.PETRI_CHROMIUM;
  if (named && !isProgram(named)) throw new InstallError(`PETRI_CHROMIUM is ${named}, which is not a program.`);
  const found = named || names.map((name) => findProgram(name, systemFolders(env))).find(Boolean);
  if (found) return { executablePath: found, env };
  const settings = labSettings(env);
  if (!hasApt(settings)) throw new InstallError(`No browser was found, and there is no apt to fetch one. ${advice}`);
  return unpack(settings).catch((error: Error) => {
    throw new InstallError(`No browser was found, and Debian's could not be fetched. ${advice}\n${error.message}`);
  });
}

async function unpack(settings: LabSettings): Promise<Installation> {
  const root = await ensureDebianPackages(settings, packages, (text) => console.error(text));
  // PulseAudio keeps a library of its own in a subfolder, which it finds by an absolute path when installed.
  const libraries = debianLayout(root).libraries.flatMap((folder) => [folder, join(folder, 'pulseaudio')]);
  return {
    executablePath: join(root, 'usr/lib/chromium/chromium'),
    env: { ...settings.hostEnv, LD_LIBRARY_PATH: libraries.join(':'), FONTCONFIG_FILE: await writeFontConfig(root) },
  };
}

/** A machine with no browser often has no fonts either. */
async function writeFontConfig(root: string): Promise<string> {
  const folder = `${root}-fonts`;
  await mkdir(folder, { recursive: true });
  const alias = (family: string, font: string): string =>
    `<alias><family>${family}</family><prefer><family>${font}</family></prefer></alias>`;
  const file = join(folder, 'fonts.conf');
  await writeFile(
    file,
    `<fontconfig><dir>${root}/usr/share/fonts</dir><cachedir>${folder}</cachedir>` +
      `${alias('sans', 'Inter')}${alias('sans-serif', 'Inter')}${alias('monospace', 'DejaVu Sans Mono')}</fontconfig>`,
  );
  return file;
}

export async function launchChromium(env: Environment = process.env): Promise<Browser> {
  return chromium.launch({
    ...(await ensureChromium(env)),
    // The browser's own traffic is off, and no name resolves, so that it talks to nobody.
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
    ],
  });
}
