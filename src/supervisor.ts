// The entry point of the process that owns the local hub, runs its operator and saves its results.
// Commands start it; users never do.
import { destination, pino } from 'pino';
import { ResultSaver } from './client/results/result-saver.ts';
import { resultSource } from './client/results/result-source.ts';
import { Kube } from './kube/client.ts';
import type { Hooks } from './local-hub/backend.ts';
import { backendOf } from './local-hub/choice.ts';
import { kindHost } from './local-hub/kind/host.ts';
import { labSettings } from './local-hub/settings.ts';
import { supervise } from './local-hub/supervisor.ts';
import { hubManifests } from './operator/installation.ts';
import { Operator } from './operator/operator.ts';
import { ExistingRecords } from './providers/existing/records.ts';
import { remoteProviders } from './providers/registry.ts';

const { env } = process;
const settings = labSettings(env);

const hooks: Hooks = {
  manifests: hubManifests(),
  async startOperator({ connection, config, provider, localPods, logFile }) {
    const log = pino({ base: null }, destination(logFile));
    const kind = kindHost(settings, (text) => log.info(text));
    const kube = new Kube(connection);
    const saver = new ResultSaver(resultSource(kube, config, settings, 'local'), log);
    const records = new ExistingRecords(settings.stateDir);
    const operator = new Operator({
      connection,
      config,
      log,
      localPods,
      providers: (hub) => ({
        ...remoteProviders({ hub, config, env, kind, records }),
        local: provider,
      }),
      beforeStatusWrite: (stored, next) => saver.beforeStatusWrite(stored, next),
      refreshRun: async (schedule, run) =>
        (await import('./client/schedule/refresh.ts')).refreshRun(env, schedule, run, (text) => log.info(text)),
    });
    await operator.start();
    return {
      busy: () => operator.busy(),
      onChange: (listener) => operator.onChange(listener),
      async stop() {
        await saver.idle();
        // The hub goes next, so nothing else under way is worth waiting for.
        await operator.stop(0);
        kube.close();
      },
    };
  },
};

await supervise(settings, backendOf(process.argv[2] === 'kind' ? 'kind' : 'local', settings), hooks);
process.exit(0);
