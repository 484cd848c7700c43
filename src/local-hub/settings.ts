import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Environment } from '../system/environment.ts';

export type LabSettings = {
  /** Programs and images. Safe to delete while no lab runs. */
  cacheDir: string;
  /** The running lab's keys, sockets and logs. */
  stateDir: string;
  /** The lab has no route out. Installs run on the host, and still work. */
  offline: boolean;
  /** Set in the supervisor of a lab that an ordinary user has started. */
  rootless?: boolean;
  /** The registry path, such as a mirror's, that has Argo Workflows' release images. */
  argoImages: string;
  /** A folder with ready `workflow-controller` and `argoexec` programs, which saves building them. */
  argoWorkflowsDir?: string;
  /** Credentials for registries and repositories. The file need not exist. */
  configFile: string;
  /** The user's environment, for installers: their PATH, proxy, CAs and mirrors. */
  hostEnv: Environment;
};

export function labSettings(env: Environment): LabSettings {
  const home = env.HOME || homedir();
  const xdg = (variable: string, fallback: string): string => join(env[variable] || join(home, fallback), 'petri');
  return {
    cacheDir: resolve(env.PETRI_CACHE || xdg('XDG_CACHE_HOME', '.cache')),
    // Not under XDG_STATE_HOME: a Unix socket's whole path must fit in 107 bytes.
    stateDir: resolve(env.PETRI_HOME || join(home, '.petri')),
    offline: !['', '0', 'false', 'no', 'off'].includes((env.PETRI_OFFLINE ?? '').toLowerCase()),
    rootless: env.PETRI_ROOTLESS === '1',
    argoImages: env.PETRI_ARGO_IMAGES || 'quay.io/argoproj',
    ...(env.PETRI_ARGO_WORKFLOWS ? { argoWorkflowsDir: resolve(env.PETRI_ARGO_WORKFLOWS) } : {}),
    configFile: resolve(env.PETRI_LAB_CONFIG || join(xdg('XDG_CONFIG_HOME', '.config'), 'lab.yaml')),
    hostEnv: env,
  };
}
