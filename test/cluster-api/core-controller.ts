// Cluster API's real core controller, with its CRDs and webhooks, as a program on the hub's node.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { parse, parseAllDocuments } from 'yaml';
import { encode } from '../../src/kube/kubeconfig.ts';
import type { KubeObject } from '../../src/kube/objects.ts';
import { install } from '../../src/local-hub/install.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { buildFlags, ensureGoModule } from '../../src/local-hub/tools/go-module.ts';
import type { OwnLab } from '../support/own-lab.ts';

/** Gives the cached folder with the program, and with the module's own CRDs and webhook settings. */
export function buildCoreController(): Promise<string> {
  const installer = { settings: labSettings(process.env), progress: console.error };
  return ensureGoModule(installer, {
    name: 'cluster-api',
    source: 'test/cluster-api/module',
    title: "Cluster API's core controller",
    estimate: 'about four minutes on two cores',
    scratchGigabytes: 3,
    async build({ go, staged }) {
      await go('compiling', ['build', ...buildFlags, '-o', join(staged, 'manager'), 'tool']);
      const module = String(await go('compiling', ['list', '-m', '-f', '{{.Dir}}', 'sigs.k8s.io/cluster-api'])).trim();
      await cp(join(module, 'core/config'), join(staged, 'config'), { recursive: true });
    },
  });
}

/** The node has a network of its own, so the controller's ports are on no other. */
export async function startCoreController({ kube, node, credentials }: OwnLab, folder: string): Promise<void> {
  const bases = join(folder, 'config/crd/bases');
  const crds = readdirSync(bases).map((file) => parse(readFileSync(join(bases, file), 'utf8')));
  // With only the stored version served, no conversion webhook is needed.
  for (const { spec } of crds) spec.versions = spec.versions.filter(({ storage }: { storage: boolean }) => storage);
  await install(kube, crds, AbortSignal.timeout(120_000));

  const { cert, key } = await node.keys.authority.server('webhooks', ['127.0.0.1']);
  writeFileSync(join(node.facts.folder, 'pki/tls.crt'), cert);
  writeFileSync(join(node.facts.folder, 'pki/tls.key'), key);
  node.sandbox.start({
    program: join(folder, 'manager'),
    label: 'cluster-api',
    args: [
      '--kubeconfig=admin.kubeconfig',
      '--feature-gates=ClusterTopology=true',
      '--webhook-cert-dir=pki',
      '--diagnostics-address=0',
      '--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields',
    ],
  });
  const configurations = parseAllDocuments(readFileSync(join(folder, 'config/webhook/manifests.yaml'), 'utf8'));
  for (const configuration of configurations.map((each) => each.toJS())) {
    for (const hook of configuration.webhooks)
      hook.clientConfig = {
        url: `https://127.0.0.1:9443${hook.clientConfig.service.path}`,
        caBundle: encode(credentials.ca),
      };
    await kube.create(configuration as KubeObject);
  }
}
