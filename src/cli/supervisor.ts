// The process that owns the local lab, and runs its operator. Commands start it; users never do.
import { destination, pino } from 'pino';
import { remoteProviders } from '../clusters/registry.ts';
import { kindHost } from '../lab/kind-hub/host.ts';
import { superviseKind } from '../lab/kind-hub/supervisor.ts';
import { labSettings } from '../lab/settings.ts';
import { type Hooks, supervise } from '../lab/supervisor.ts';
import { hubManifests } from '../operator/installation.ts';
import { Operator } from '../operator/operator.ts';

const { env } = process;
const settings = labSettings(env);

const hooks: Hooks = {
  manifests: hubManifests(),
  async startOperator({ connection, config, provider, logFile }) {
    const log = pino({ base: null }, destination(logFile));
    const kind = kindHost(settings, (text) => log.info(text));
    const operator = new Operator({
      connection,
      config,
      log,
      providers: (hub) => ({ ...remoteProviders({ hub, config, env, kind }), local: provider }),
    });
    await operator.start();
    return {
      busy: () => operator.busy(),
      onChange: (listener) => operator.onChange(listener),
      // The hub goes next, so nothing under way is worth waiting for.
      stop: () => operator.stop(0),
    };
  },
};

await (process.argv.includes('--kind') ? superviseKind : supervise)(settings, hooks);
process.exit(0);
