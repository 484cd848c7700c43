// Which Service to load, and with which k6 test.
import { basename, dirname, resolve } from 'node:path';
import type { KubeObject } from '../../kube/objects.ts';
import { listFolder, statOf } from '../../manifests/files.ts';
import { pathWithin } from '../../manifests/local/folder-files.ts';
import type { Service } from '../../providers/services.ts';
import { imageFieldsIn } from '../render.ts';
import { isPublicImage, repositoryOf, workloadsIn } from './components.ts';
import { type Survey, textOf } from './survey.ts';

type Pod = {
  metadata?: { labels?: Record<string, string> };
  spec?: { containers?: { readinessProbe?: { httpGet?: { path?: string } } }[] };
};

/** `service` is as the parameter of `k6-http` takes it. `path` is one that the app is known to answer. */
export type LoadTarget = { service: string; path?: string; others: string[] };

const entryNames = /\b(web|frontend|front|gateway|ui|www|proxy|public)\b/;
const notHttp = [5432, 3306, 6379, 27_017, 5672, 9092, 11_211, 4222];

/** The Service at which requests enter the app: one that an Ingress names, or that no other workload calls. */
export function chooseService(objects: KubeObject[], built: string[], testText: string): LoadTarget | undefined {
  const routes = JSON.stringify(
    objects.filter(({ kind }) => /^(Ingress|HTTPRoute|Route)$/.test(kind)).map(({ spec }) => spec),
  );
  const candidates = objects
    .filter((object): object is Service => object.kind === 'Service')
    .flatMap((service) => {
      const { name } = service.metadata;
      const {
        selector = {},
        ports = [],
        type,
        clusterIP,
      } = service.spec as Service['spec'] & { type?: string; clusterIP?: string };
      const podOf = ({ spec, ...workload }: KubeObject): Pod =>
        (spec as { template?: Pod }).template ?? ({ ...workload, spec } as Pod);
      const selects = (workload: KubeObject): boolean =>
        Object.entries(selector).every(([key, value]) => podOf(workload).metadata?.labels?.[key] === value);
      const workload = Object.keys(selector).length > 0 ? workloadsIn(objects).find(selects) : undefined;
      const usable = ports.filter(({ port, protocol = 'TCP' }) => protocol === 'TCP' && !notHttp.includes(port));
      const port =
        usable.find((each) => /^(http|web)$/.test(each.name ?? '')) ??
        usable.find((each) => [80, 8080, 3000].includes(each.port)) ??
        usable[0];
      if (!workload || !port) return [];
      const images = imageFieldsIn(workload).map(repositoryOf);
      const settings = JSON.stringify(
        objects.filter((each) => each !== workload && /^(ConfigMap|Deployment|StatefulSet)$/.test(each.kind)),
      );
      const signs = [
        routes.includes(`"${name}"`),
        images.some((image) => built.includes(image)),
        testText.includes(`//${name}`),
        !new RegExp(`(//|"value":")${name}[:/."]`).test(settings),
        type === 'LoadBalancer' || type === 'NodePort',
        entryNames.test(name),
        !images.every(isPublicImage),
        /\bapi\b/.test(name),
        clusterIP !== 'None',
      ];
      const path = podOf(workload).spec?.containers?.[0]?.readinessProbe?.httpGet?.path;
      return { service: ports.length > 1 ? `${name}:${port.port}` : name, path, rank: signs.map(Number).join('') };
    })
    .sort((a, b) => b.rank.localeCompare(a.rank));
  const [first, ...others] = candidates;
  return first && { service: first.service, path: first.path, others: others.map(({ service }) => service) };
}

/** `variables` are those, other than BASE_URL, from which the test takes its address. `text` includes its modules. */
export type K6Test = { file: string; text: string; variables: string[]; takesAddress: boolean };

/** The tests that can be run by themselves, the quickest and most general first. */
export function k6TestsOf({ root, k6Files }: Survey): K6Test[] {
  const preferred = ['smoke', 'load', 'main', 'index', 'script', 'test'];
  const rank = (file: string): number => {
    const index = preferred.findIndex((word) => basename(file).toLowerCase().includes(word));
    return /soak|stress|spike|breakpoint/i.test(file.slice(root.length))
      ? preferred.length + 1
      : index < 0
        ? preferred.length
        : index;
  };
  const folders = [...new Set(k6Files.map((file) => dirname(file)))].filter((folder) => folder !== root);
  // A test's first file may import k6 only through its modules.
  const neighbours = [
    ...folders,
    ...folders.map((folder) => dirname(folder)).filter((folder) => folder !== root),
  ].flatMap((folder) => listFolder(folder).files);
  const entries = neighbours.filter(
    (file) => /\.(m?js|ts)$/.test(file) && modulesOf(file).some((each) => k6Files.includes(each)),
  );
  const all = [...new Set([...k6Files, ...entries])];
  const imported = all.flatMap((file) => modulesOf(file).slice(1));
  return all
    .filter(
      (file) =>
        !imported.includes(file) && /export\s+default|\bscenarios\b|\bdefault\b[^}]*\}\s*from/.test(textOf(file)),
    )
    .sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))
    .map((file) => {
      const text = modulesOf(file).map(textOf).join('\n');
      const names = [...text.matchAll(/(?<!:\/\/\$\{)__ENV(?:\.|\[['"])(\w+)/g)].map(([, name = '']) => name);
      const addresses = [
        ...new Set(names.filter((name) => /(^|_)(URL|URI|HOST|ENDPOINT|TARGET|BASE|BASEURL)$/i.test(name))),
      ];
      // A second address is most likely that of another system.
      const variables = addresses.includes('BASE_URL') ? [] : addresses.slice(0, 1);
      return { file: pathWithin(root, file), text, variables, takesAddress: addresses.length > 0 };
    })
    .filter(({ text }) => !/['"]k6\/(experimental\/)?browser['"]/.test(text));
}

/** The file, and then the local modules that it reaches. */
function modulesOf(file: string): string[] {
  const found = new Set([file]);
  for (const each of found)
    for (const [, path = ''] of textOf(each).matchAll(/(?:from|import)\s*['"](\.{1,2}\/[^'"]+)['"]/g))
      if (statOf(resolve(dirname(each), path))?.isFile()) found.add(resolve(dirname(each), path));
  return [...found];
}
