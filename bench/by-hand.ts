// Runs the baseline: a shell script that does hello-app's whole job with the same programs and no operator.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { packagePath } from '../src/system/package.ts';
import { labSettings } from '../src/local-hub/settings.ts';
import { ensureBusybox, ensureTools } from '../src/local-hub/tools/toolbox.ts';

const exec = promisify(execFile);
const folder = packagePath('..', 'shared', 'spike');

/** `run` gives the seconds at which each trial's deployment was gone again. */
export type ByHand = { run(trials: number): Promise<number[]>; remove(): Promise<void> };

/** Undefined where the script, which is no part of this project, is not beside it. */
export async function prepareByHand(): Promise<ByHand | undefined> {
  if (!existsSync(join(folder, 'hello.sh'))) return undefined;
  const settings = labSettings(process.env);
  const tools = await ensureTools(settings, console.error);
  const busybox = await ensureBusybox({ settings, progress: console.error });
  const scratch = await mkdtemp(join(tmpdir(), 'petri-by-hand-'));
  const [prefix, conda] = [join(scratch, 'tools'), dirname(tools.path('kubectl'))];
  await mkdir(join(prefix, 'bin'), { recursive: true });
  await symlink(join(conda, '..', 'lib'), join(prefix, 'lib'));
  for (const program of [...(await readdir(conda)), 'argoexec', 'workflow-controller']) {
    await symlink(
      existsSync(join(conda, program)) ? join(conda, program) : tools.path(program),
      join(prefix, 'bin', program),
    );
  }
  const env = { ...tools.env, HOME: scratch, TOOLS: prefix, LAB: join(scratch, 'lab') };

  // Its images are made ahead, as Petri's are. It wants /bin/busybox, which a private overlay supplies.
  const overlay = existsSync('/bin/busybox')
    ? ':'
    : 'mount -t overlay overlay -o "lowerdir=$1:$(realpath /bin)" "$(realpath /bin)"';
  const images = `${overlay}; for i in pause busybox "k6 $TOOLS/bin/k6" "argoexec $TOOLS/bin/argoexec"; do "$0" image $i; done`;
  await exec('unshare', ['--mount', 'sh', '-ec', images, join(folder, 'lab.sh'), dirname(busybox)], { env });

  return {
    async run(trials) {
      const { stdout } = await exec(join(folder, 'hello.sh'), { env: { ...env, TRIALS: String(trials) } });
      return [...stdout.matchAll(/^undeployed +([\d.]+)$/gm)].map((match) => Number(match[1]));
    },
    remove: () => rm(scratch, { recursive: true, force: true }),
  };
}
