// The chart and the plain manifest on a real API server, and what `petri doctor` says at each stage of installing.
import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { generatedFiles } from '../../scripts/generated.ts';
import { operatorConfig } from '../../src/api/config/config.ts';
import { ownerMetadata } from '../../src/api/names.ts';
import { examineHub } from '../../src/client/doctor/hub.ts';
import { examineMachine } from '../../src/client/doctor/machine.ts';
import { Kube } from '../../src/kube/client.ts';
import { namespaces, resource } from '../../src/kube/objects.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { namespaceObjects } from '../../src/operator/experiment/isolation.ts';
import { awaitSecretsGrant, secretsGrant } from '../../src/providers/secrets-grant.ts';
import { packagePath } from '../../src/system/package.ts';
import { type ApiServer, startApiServer } from '../support/api-server.ts';
import { argoCrds } from '../support/argo-crds.ts';
import { installChart, runAgainst } from '../support/chart.ts';

let server: ApiServer;

beforeAll(async () => void (server = await startApiServer({ crds: argoCrds })));
afterAll(() => server.stop());

function program(name: 'helm' | 'kubectl', ...args: string[]): Promise<string> {
  return runAgainst(server.kubeconfigPath, name, ...args);
}

async function problems(hub = server.kube, namespace = 'default'): Promise<Record<string, string>> {
  const findings = (await examineHub(hub, namespace)).filter(({ status }) => status === 'problem');
  return Object.fromEntries(findings.map(({ subject, message }) => [subject, message]));
}

async function may(user: string, verb: string, what: string, namespace?: string): Promise<boolean> {
  const [kind = '', subresource] = what.split('/');
  const [plural, ...group] = kind.split('.');
  const resourceAttributes = { verb, resource: plural, group: group.join('.'), subresource, namespace };
  const { status } = await server.kube.transport.json<{ status: { allowed: boolean } }>({
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/subjectaccessreviews',
    body: { spec: { user, resourceAttributes } },
  });
  return status.allowed;
}

it('has generated files that follow from the source (else: npm run generate)', async () => {
  const generated = generatedFiles(process.env);
  for (const [name, render] of Object.entries(generated))
    expect(readFileSync(packagePath(name), 'utf8'), name).toBe(await render());
  for (const name of readdirSync(packagePath('deploy/crds')))
    expect(Object.keys(generated)).toContain(`deploy/crds/${name}`);
  const { version } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'));
  expect(readFileSync(packagePath('deploy/Chart.yaml'), 'utf8')).toContain(`appVersion: ${version}\n`);
});

it('installs from the plain manifest under restricted Pod Security, and doctor names each thing still missing', async () => {
  expect(Object.keys(await problems())).toEqual([
    'configuration',
    "Petri's kinds",
    'operator',
    'Argo CD',
    'Argo Workflows',
  ]);
  await program('kubectl', 'create', 'namespace', 'argocd');
  await program('kubectl', '-n', 'argocd', 'create', 'configmap', 'argocd-cm');
  await program('kubectl', 'apply', '--server-side', '--warnings-as-errors', '-f', packagePath('deploy/petri.yaml'));
  await program('kubectl', 'create', 'configmap', 'workflow-controller-configmap', '--from-literal=instanceID=blue');
  expect(await problems()).toEqual({
    operator: expect.stringContaining('none holds the lease'),
    'Argo Workflows': expect.stringContaining('instanceID is "blue"'),
  });
  const patch =
    '[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/title"}]';
  await program('kubectl', 'patch', 'crd', 'experiments.experiments.illm.io', '--type=json', '-p', patch);
  expect((await problems())["Petri's kinds"]).toContain('Helm does not upgrade CRDs');
});

it('gives the operator only what its configuration needs, and authors nothing but their own namespace', async () => {
  const operator = 'system:serviceaccount:petri-system:petri';
  for (const [verb, what] of [
    ['create', 'pods'],
    ['get', 'nodes/proxy'],
    ['get', 'services/proxy'],
    ['create', 'clusterrolebindings.rbac.authorization.k8s.io'],
    ['bind', 'clusterroles.rbac.authorization.k8s.io'],
    ['create', 'applications.argoproj.io'],
    ['create', 'clusters.container.gcp.m.upbound.io'],
  ] as const)
    expect(await may(operator, verb, what, 'default'), `${verb} ${what}`).toBe(false);

  for (const namespace of ['kube-system', undefined])
    expect(await may(operator, 'list', 'secrets', namespace)).toBe(false);

  const template = (kind: string) => ({ apiVersion: 'infrastructure.cluster.x-k8s.io/v1beta2', kind, spec: {} });
  const machines = template('AWSMachineTemplate');
  const infrastructure = { cluster: template('AWSCluster'), controlPlane: machines, worker: machines };
  const authors = [{ namespace: 'default', subjects: [{ kind: 'User', name: 'author' }] }];
  const config = { providers: { gke: { project: 'demo' }, talos: { infrastructure } } };
  await installChart(
    server.kubeconfigPath,
    { authors, config },
    '--take-ownership',
    '--force-conflicts',
    '--skip-crds',
  );
  expect(await may(operator, 'create', 'clusters.container.gcp.m.upbound.io')).toBe(true);
  expect(await may(operator, 'create', 'awsmachinetemplates.infrastructure.cluster.x-k8s.io')).toBe(true);

  const author = new Kube(await server.credentialsFor({ user: 'author' }));
  expect(Object.keys(await problems(author))).toEqual(['operator', 'gke', 'talos']);
  expect((await problems(author, 'elsewhere'))['your rights']).toContain('petri-author');
  await expect(author.list(resource('v1', 'Secret'), { namespace: 'petri-system' })).rejects.toThrow('forbidden');
  expect(await may('author', 'patch', 'experiments.experiments.illm.io/status', 'default')).toBe(false);
  author.close();
});

it("confines the operator's writes to what it made, and lets Argo CD change no run's quota", async () => {
  const operator = new Kube(await server.credentialsFor({ user: 'system:serviceaccount:petri-system:petri' }));
  const config = operatorConfig.parse({ serviceAccount: 'petri' });
  const owner = { name: 'run', namespace: 'default', uid: 'uid' };
  const ours = ownerMetadata(owner);
  const refusal = 'may change only what it made';
  const grantIn = (namespace: string) =>
    operator.create(secretsGrant(config, { namespace, ...ours })[0]!, { dryRun: 'All' });
  await expect.poll(() => grantIn('kube-system').catch(String), { timeout: 30_000 }).toContain(refusal);
  await expect(operator.patch(namespaces, { name: 'kube-system' }, { metadata: ours })).rejects.toThrow(refusal);
  await expect(operator.remove(namespaces, { name: 'argocd' })).rejects.toThrow(refusal);
  const secret = (namespace: string) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'x', namespace } });
  for (const namespace of ['default', 'argocd'])
    await expect(operator.create(secret(namespace))).rejects.toThrow(refusal);

  await operator.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'run', ...ours } });
  for (const object of namespaceObjects(config, owner, 'run', [])) await operator.create(object);
  await awaitSecretsGrant(operator, config, 'run');
  await operator.create(secret('run'));
  const argo = new Kube(
    await server.credentialsFor({ user: 'system:serviceaccount:argocd:controller', group: 'system:masters' }),
  );
  await expect(
    argo.remove(resource('v1', 'ResourceQuota'), { namespace: 'run', name: 'petri-isolation' }),
  ).rejects.toThrow("keeps the hub's runs apart");
  for (const each of [operator, argo]) each.close();
});

it('has doctor name an Argo that is too old', async () => {
  const run = (namespace: string, image: string) =>
    server.kube.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: 'argo', namespace },
      spec: { containers: [{ name: 'main', image }] },
    });
  await program('kubectl', 'patch', 'configmap', 'workflow-controller-configmap', '-p', '{"data": null}');
  await run('argocd', 'quay.io/argoproj/argocd:v2.14.3');
  await run('default', 'quay.io/argoproj/workflow-controller:v3.10.1');
  const found = await problems();
  expect([found['Argo CD'], found['Argo Workflows']]).toEqual([
    expect.stringContaining('2.14. Petri needs 3.1'),
    undefined,
  ]);
});

it('says what keeps a machine from running a hub', async () => {
  const settings = { ...labSettings(process.env), hostEnv: {} };
  expect(await examineMachine(settings, ['The local lab needs root.'])).toEqual(
    expect.arrayContaining([
      { subject: 'local lab', status: 'problem', message: 'The local lab needs root.' },
      { subject: 'Kind', status: 'note', message: 'needs docker or podman on PATH' },
    ]),
  );
});
