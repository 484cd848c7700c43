// A chart written for a cloud, fetched from outside the lab. Petri runs online here, in a world of the test's own.
import { execFileSync } from 'node:child_process';
import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { packagePath } from '../../src/system/package.ts';
import { type Authority, createAuthority } from '../../src/local-hub/lab/cluster/certificates.ts';
import { ensureImage } from '../../src/local-hub/images/assemble.ts';
import { digestOf } from '../../src/local-hub/images/layer.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { ensureTools, type Toolbox } from '../../src/local-hub/tools/toolbox.ts';
import { type ClosedWorld, createClosedWorld, type Outcome } from '../support/closed-world.ts';
import { basic, standInRegistry } from '../support/registry.ts';

const fixture = packagePath('test/fixtures/cloud-chart');
const settings = labSettings(process.env);
const login = { username: 'reader', password: 'open-sesame' };
const hosts = ['charts.test', 'registry.test', 'private.test'];
const targets = ['first', 'second'];
const registry = standInRegistry({ auth: 'token', login });
const hookCalls: string[] = [];
let folder: string;
let tools: Toolbox;
let world: ClosedWorld;
let imageParts: string[];
let deployed: Outcome;

function petri(...args: string[]): Promise<Outcome> {
  const direct = Object.entries(process.env).filter(([name]) => !/_proxy$/i.test(name));
  const own = { PETRI_OFFLINE: '0', PETRI_HOME: join(folder, 'home'), PETRI_LAB_CONFIG: join(folder, 'lab.yaml') };
  return world.run([process.execPath, packagePath('bin/petri.js'), ...args], { ...Object.fromEntries(direct), ...own });
}

function kubectl(target: string, ...args: string[]): Promise<Outcome> {
  return world.run(['kubectl', `--kubeconfig=${target}.kubeconfig`, '--cache-dir=kube-cache', ...args]);
}

async function read(target: string, object: string, path: string): Promise<string> {
  return (await kubectl(target, 'get', object, `--output=jsonpath={${path}}`)).stdout;
}

/** Returns the digests of the parts that no earlier run can have cached, since they hold this run's folder name. */
async function publishImage(): Promise<string[]> {
  const image = await ensureImage({ settings, progress: () => undefined }, 'petri.local/nginx');
  const [config, manifest] = [JSON.parse(image.config.toString()), JSON.parse(image.manifest.toString())];
  await writeFile(join(folder, 'stamp'), folder);
  const layer = execFileSync('tar', ['-c', '-C', folder, 'stamp']);
  config.rootfs.diff_ids.push(digestOf(layer));
  const configBytes = Buffer.from(JSON.stringify(config));
  manifest.layers.push({ ...manifest.layers[0], digest: digestOf(layer), size: layer.length });
  Object.assign(manifest.config, { digest: digestOf(configBytes), size: configBytes.length });
  const blobs = [configBytes, layer, ...(await Promise.all(image.layers.map(({ file }) => readFile(file))))];
  return [
    registry.push('shop/server:1', Buffer.from(JSON.stringify(manifest)), blobs),
    digestOf(configBytes),
    digestOf(layer),
  ];
}

/** To the registry, and to a classic repository, whose handler this returns. */
async function publishChart(authority: Authority): Promise<RequestListener> {
  const tls = { ...(await authority.server('api', ['api.default.svc'])), ca: authority.cert };
  await cp(join(fixture, 'chart'), join(folder, 'chart'), { recursive: true });
  // The same image under a name for which the lab has no credentials, and the chart has.
  const hook = { image: 'private.test/shop/server:1', auths: { 'private.test': login } };
  await writeFile(
    join(folder, 'chart/values.yaml'),
    JSON.stringify({ image: 'registry.test/shop/server:1', hook, tls }),
  );
  const helm = (...args: string[]) => execFileSync(tools.path('helm'), args, { cwd: folder, env: { HOME: folder } });
  helm('package', 'chart', '--destination', 'repository');
  helm('repo', 'index', 'repository');

  const archive = await readFile(join(folder, 'repository/shop-1.0.0.tgz'));
  const config = Buffer.from(JSON.stringify({ apiVersion: 'v2', name: 'shop', version: '1.0.0' }));
  const part = (type: string, bytes: Buffer) => ({
    mediaType: `application/vnd.cncf.helm.${type}`,
    digest: digestOf(bytes),
    size: bytes.length,
  });
  const manifest = {
    schemaVersion: 2,
    config: part('config.v1+json', config),
    layers: [part('chart.content.v1.tar+gzip', archive)],
  };
  registry.push('charts/shop:1.0.0', Buffer.from(JSON.stringify(manifest)), [config, archive]);

  const index = await readFile(join(folder, 'repository/index.yaml'));
  return ({ url, headers }, response) => {
    if (headers.authorization !== basic(login)) response.writeHead(401).end();
    else response.end(url === '/index.yaml' ? index : archive);
  };
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'petri-cloud-'));
  // The closed world has no archive from which to fetch what only an online lab needs.
  tools = await ensureTools({ ...settings, offline: false }, () => undefined);
  const authority = await createAuthority('outside-ca');
  const repository = await publishChart(authority);
  imageParts = await publishImage();

  world = await createClosedWorld(tools, folder, hosts);
  const secure = createTlsServer(await authority.server('outside', hosts), (request, response) => {
    if (!registry.handle(request, response)) repository(request, response);
  });
  const plain = createServer(({ url = '' }, response) => response.end(String(hookCalls.push(url))));
  await Promise.all([world.serve(443, secure), world.serve(80, plain)]);

  const config = {
    registries: [{ host: 'registry.test', ...login }],
    repositories: ['https://charts.test', 'registry.test/charts'].map((url) => ({ url, type: 'helm', ...login })),
    caFiles: ['ca.pem'],
  };
  await writeFile(join(folder, 'ca.pem'), authority.cert);
  await writeFile(join(folder, 'lab.yaml'), JSON.stringify(config));
  deployed = await petri('deploy', join(fixture, 'experiment.yaml'));
  expect(deployed.code, deployed.stderr).toBe(0);
  for (const target of targets) {
    await writeFile(join(folder, `${target}.kubeconfig`), (await petri('kubeconfig', 'cloud', target)).stdout);
  }
});

afterAll(async () => {
  const down = await petri('down');
  world.close();
  await rm(folder, { recursive: true, force: true });
  expect(down.code, down.stderr).toBe(0);
});

describe('a chart written for a cloud, from a private repository and from an OCI registry', () => {
  it('has run its hook, whose pod used a pull secret and reached a machine outside the lab', () => {
    expect(new Set(hookCalls)).toEqual(new Set(['/installed/from-repository', '/installed/from-registry']));
  });

  it('has its image downloaded once for both clusters', () => {
    expect(imageParts.map((digest) => registry.downloads.get(digest))).toEqual([1, 1, 1]);
  });

  it.each([
    ['first', 'petri-local'],
    ['second', 'gp3'],
  ])('serves its volume and two Services on port 80 to the host, on the %s cluster', async (target, storageClass) => {
    const fetchFrom = async (service: string) => {
      const address = await read(target, `service/${service}`, '.status.loadBalancer.ingress[0].ip');
      return (await world.run(['timeout', '10', 'busybox', 'wget', '-qO-', `http://${address}/group`])).stdout.trim();
    };
    expect(await read(target, 'pvc/data', '.spec.storageClassName')).toBe(storageClass);
    // The pod wrote its volume's group there, which is its fsGroup.
    expect(await fetchFrom('shop')).toBe('2000');
    expect(await fetchFrom('admin')).toBe('admin');
  });

  it("is reached at its load balancer from another cluster's pod", async () => {
    const address = await read('first', 'service/admin', '.status.loadBalancer.ingress[0].ip');
    const answer = await kubectl(
      'second',
      'exec',
      'deployment/shop',
      '--',
      'timeout',
      '10',
      'wget',
      '-qO-',
      `http://${address}`,
    );
    expect(answer.stdout, answer.stderr).toBe('admin');
  });

  it('has its admission webhook consulted', async () => {
    const order = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'order', labels: { 'shop.test/order': 'true' } },
    };
    await writeFile(join(folder, 'order.json'), JSON.stringify(order));
    expect((await kubectl('first', 'create', '-f', 'order.json')).stderr).toContain('the shop is closed');
  });

  it('has its aggregated API served, and told who calls', async () => {
    const { stdout, stderr } = await kubectl('first', 'get', '--raw', '/apis/stock.shop.test/v1/caller');
    expect(stdout, stderr).toMatch(/^\{"user":".+"\}$/);
  });

  it('has its 300 KB CRD installed', async () => {
    expect((await read('first', 'crd/catalogues.shop.test', '.spec')).length).toBeGreaterThan(300_000);
  });

  it('shows its credentials nowhere', async () => {
    const status = await petri('status', 'cloud', '--json');
    expect(status.stdout).toContain('first');
    expect(deployed.stdout + deployed.stderr + status.stdout).not.toContain(login.password);
  });
});
