// The Kind hub's real supervisor and operator, with Argo's releases taken from the test's own server.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { superviseKind } from '../../../src/local-hub/kind/supervisor.ts';
import { labSettings } from '../../../src/local-hub/settings.ts';
import { hubManifests } from '../../../src/operator/installation.ts';
import { Operator } from '../../../src/operator/operator.ts';

const settings = labSettings(process.env);
const [releases] = process.argv.slice(2);
writeFileSync(join(settings.stateDir, 'pid'), String(process.pid));

await superviseKind(
  settings,
  {
    manifests: hubManifests(),
    async startOperator({ connection, config, provider }) {
      const operator = new Operator({ connection, config, log: pino(), providers: () => ({ local: provider }) });
      await operator.start();
      return operator;
    },
  },
  { argocd: `${releases}/argocd`, argo: `${releases}/argo` },
);
process.exit(0);
