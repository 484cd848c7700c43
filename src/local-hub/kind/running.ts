// A Kind hub in the supervisor's process: the cluster, and the operator beside it.
import { messageOf } from '../../system/errors.ts';
import type { Hooks, HubEvents, RunningHub } from '../backend.ts';
import type { LabSettings } from '../settings.ts';
import { StateFolder } from '../state.ts';
import { kindHubConfig, officialReleases } from './addons.ts';
import { KindHub } from './hub.ts';

export function startKindHub(
  settings: LabSettings,
  hooks: Hooks,
  events: HubEvents,
  releases = officialReleases,
): RunningHub {
  const halting = new AbortController();
  const hub = new KindHub(settings, (text) => events.progress(text));
  const { record } = hub.folder;
  const opened = hub.open(hooks.manifests, releases, halting.signal);
  const operator = opened.then(({ credentials, ports }) =>
    hooks.startOperator({
      connection: credentials,
      config: kindHubConfig(ports),
      provider: hub.providerOf('local'),
      logFile: new StateFolder(settings.stateDir).operatorLog,
    }),
  );
  operator.catch((error: unknown) => events.failed(`The Kind hub did not start: ${messageOf(error)}`));
  return {
    operator,
    isKept: () => record.read()?.kept ?? false,
    keep: () => record.amend({ kept: true }),
    async prepare({ images }) {
      const [{ credentials, engine }] = await Promise.all([opened, operator]);
      await hub.load(engine, images, halting.signal);
      return credentials;
    },
    async halt() {
      halting.abort();
      await (await operator.catch(() => undefined))?.stop();
    },
  };
}
