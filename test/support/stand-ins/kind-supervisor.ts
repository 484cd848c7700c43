// The Kind hub's real supervisor and operator, with Argo's releases taken from the test's own server.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { kindBackend } from '../../../src/local-hub/kind/backend.ts';
import { labSettings } from '../../../src/local-hub/settings.ts';
import { supervise } from '../../../src/local-hub/supervisor.ts';
import { hubManifests } from '../../../src/operator/installation.ts';
import { Operator } from '../../../src/operator/operator.ts';

const settings = labSettings(process.env);
const [releases] = process.argv.slice(2);
writeFileSync(join(settings.stateDir, 'pid'), String(process.pid));

await supervise(settings, kindBackend(settings, { argocd: `${releases}/argocd`, argo: `${releases}/argo` }), {
  manifests: hubManifests(),
  async startOperator({ connection, config, provider }) {
    const operator = new Operator({ connection, config, log: pino(), providers: () => ({ local: provider }) });
    await operator.start();
    return operator;
  },
});
process.exit(0);
