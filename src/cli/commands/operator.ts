import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { pino } from 'pino';
import { leaseName } from '../../api/config/config.ts';
import type { HubOptions } from '../../client/session.ts';
import { Kube } from '../../kube/client.ts';
import { inClusterConnection, userConnection } from '../../kube/connect.ts';
import type { Connection } from '../../kube/transport.ts';
import type { Providers } from '../../operator/experiment/clusters.ts';
import { prometheusMeter } from '../../operator/metrics.ts';
import { Operator } from '../../operator/operator.ts';
import { remoteProviders } from '../../providers/registry.ts';
import { serveHealth } from '../../runtime/health.ts';
import { Lease } from '../../runtime/lease.ts';
import { InputError, messageOf } from '../../system/errors.ts';
import type { Log } from '../../system/log.ts';
import { readConfig } from '../config-file.ts';
import { type Context, exitCodes } from '../context.ts';

export type OperatorOptions = Pick<HubOptions, 'context' | 'kubeconfig'> & {
  config?: string;
  port?: number;
  host?: string;
  leaseSeconds: number;
  logLevel: string;
};

export async function operator(context: Context, options: OperatorOptions): Promise<number> {
  keepHeapSmall();
  const { env } = context;
  const config = await readConfig(options.config);
  const connection = await connect(context, options);
  const log = jsonLog(context, options.logLevel);
  const stopping = context.interruption();

  // A connection of its own, so that renewals never queue behind reconciles.
  const leaseClient = new Kube(connection);
  // The suffix keeps a restarted pod from taking its predecessor's lease for its own.
  const identity = `${env.POD_NAME ?? hostname()}_${randomBytes(4).toString('hex')}`;
  const lease = new Lease(leaseClient, {
    name: leaseName,
    namespace: config.namespaces.operator,
    identity,
    log,
    durationSeconds: options.leaseSeconds,
  });
  const leading = (): boolean => lease.held;
  const meter = prometheusMeter(leading);
  let started = false;
  // A standby is ready too, or a rolling update could never bring up a second replica.
  const ready = (): boolean => !stopping.aborted && (started || (!lease.held && lease.inTouch));
  const health =
    options.port === undefined
      ? undefined
      : await serveHealth({ host: options.host, port: options.port }, { ready, metrics: () => meter.text() });

  try {
    log.info({ identity }, 'waiting for the lease');
    if (!(await lease.acquire(stopping))) return 0;
    const renewing = new AbortController();
    const kept = lease.keep(renewing.signal);
    const providers = (hub: Kube): Providers => remoteProviders({ hub, config, env });
    const running = new Operator({ connection, config, log, leading, meter, providers, env });
    void running.start().then(() => {
      started = true;
      log.info({ identity }, 'leading');
    });
    await Promise.race([kept, stopping.aborted || once(stopping, 'abort')]);
    if (!stopping.aborted) log.error({ identity }, 'lost the lease, so stopping');
    await running.stop(stopping.aborted ? undefined : 0);
    renewing.abort();
    if (!stopping.aborted) return exitCodes.error;
    await kept;
    await lease
      .release()
      .catch((error: unknown) => log.warn({ error: messageOf(error) }, 'could not release the lease'));
    return 0;
  } finally {
    leaseClient.close();
    health?.close();
    // A provider's call that hangs must not keep a former leader alive.
    setTimeout(() => process.exit(), 1000).unref();
  }
}

/** Nearly all that the operator allocates is dead within a request, so a small heap costs it little time. */
function keepHeapSmall(): void {
  const flags = ['semi-space-growth-factor=1', 'heap-growing-percent=20', 'optimize-for-size'];
  // The optimising compiler's working memory is 10 MB, and the operator mostly waits for the API server.
  for (const flag of [...flags, 'no-opt']) setFlagsFromString(`--${flag}`);
}

function jsonLog({ stdout }: Context, level: string): Log {
  const formatters = { level: (name: string): object => ({ level: name }) };
  return pino({ level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters }, stdout);
}

function connect({ env }: Context, options: OperatorOptions): Promise<Connection> {
  if (options.context !== undefined || options.kubeconfig !== undefined) return userConnection({ ...options, env });
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
  if (!host)
    throw new InputError(
      'Outside a pod, name the hub with --context or --kubeconfig. The local hub runs an operator of its own.',
    );
  return inClusterConnection(host, port);
}
