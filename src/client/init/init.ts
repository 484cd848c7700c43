// `petri init`: a manifest for the repository in a folder, or else a copy of an example.
import { basename, dirname, resolve } from 'node:path';
import { Document, isScalar, visit } from 'yaml';
import { apiVersion, defaultManifest } from '../../api/names.ts';
import type { KubeObject } from '../../kube/objects.ts';
import { isFolder } from '../../manifests/files.ts';
import { pathWithin } from '../../manifests/local/folder-files.ts';
import type { SnapshotFile } from '../../manifests/local/snapshot-files.ts';
import { InputError } from '../../system/errors.ts';
import { writeNewFiles } from '../new-files.ts';
import { imageFieldsIn } from '../render.ts';
import type { Session } from '../session.ts';
import {
  chooseComponents,
  type Chosen,
  dnsName,
  isPublicImage,
  objectsOf,
  repositoryOf,
  workloadsIn,
} from './components.ts';
import { copyExample } from './example.ts';
import { type Build, buildOf, exposedPort, imageEntry, matchImages, shippedDockerfiles } from './images.ts';
import { chooseService, k6TestsOf } from './load.ts';
import { type Survey, survey } from './survey.ts';

/** `notes` say what was found and what was chosen. They are absent where an example was copied. */
export type Initialised = { files: string[]; notes?: string[] };

/** Where a repository that has only Dockerfiles gets its Deployments. */
const generatedFolder = 'petri-manifests';

export async function initialise(session: Session, folder: string, example?: string): Promise<Initialised> {
  const found = example === undefined && isFolder(folder) ? survey(resolve(folder)) : undefined;
  if (found?.hasOwnManifest)
    throw new InputError(`${resolve(folder)} has a manifest of Petri's already. Nothing is overwritten.`);
  const notes: string[] = [];
  const files = new Map<string, SnapshotFile>();
  const components = found ? await chooseComponents(session, found, notes) : [];
  if (found && components.length > 0) await addImages(session, found, components, notes);
  else if (found) components.push(...fromDockerfiles(found, files, notes));
  if (!found || components.length === 0) {
    for (const note of notes) session.notify(note, 'warning');
    return { files: await copyExample(example ?? 'hello-app', folder) };
  }

  const workflow = workflowFor(found, components, notes);
  const experiment = {
    apiVersion,
    kind: 'Experiment',
    metadata: { name: dnsName(basename(found.root)) },
    spec: {
      targets: [{ name: 'app', cluster: { type: 'local' }, components: components.map(({ name }) => ({ app: name })) }],
      workflow,
    },
  };
  files.set(defaultManifest, { content: yamlOf([experiment, ...components.map(manifestOf)]) });
  const deployed = components.map(({ kind, source }) => `Deploys the ${kind} in ${source.path}.`);
  return { files: await writeNewFiles(folder, files), notes: [...deployed, ...notes] };
}

async function addImages(session: Session, found: Survey, components: Chosen[], notes: string[]): Promise<void> {
  const { root } = found;
  const imagesOf = ({ objects }: Chosen): string[] => [
    ...new Set(imageFieldsIn(workloadsIn(objects)).map(repositoryOf)),
  ];
  const all = [...new Set(components.flatMap(imagesOf))];
  const builds = matchImages(found, all);
  for (const [name, build] of builds) {
    notes.push(`Builds the image ${name} from ${pathWithin(root, build.dockerfile)}.`);
    for (const component of components.filter((each) => imagesOf(each).includes(name))) {
      component.images.push(imageEntry(root, name, build));
      if (component.kind === 'chart') await matchPort(session, root, component, build, notes);
    }
  }
  const used = [...builds.values()].map(({ dockerfile }) => dockerfile);
  for (const file of shippedDockerfiles(found).filter((each) => !used.includes(each)))
    notes.push(
      `Does not build ${pathWithin(root, file)}: it is not clear which image it makes. Add it to a Component's images.`,
    );
  for (const image of all.filter((each) => !builds.has(each) && !isPublicImage(each)))
    notes.push(`Pulls ${image} from its registry, so changes in this repository are not in that image.`);
}

/** The chart of `helm create` probes port 80, whatever the image listens on. */
async function matchPort(
  session: Session,
  root: string,
  component: Chosen,
  build: Build,
  notes: string[],
): Promise<void> {
  const port = exposedPort(build);
  const portsIn = (objects: KubeObject[]): string =>
    JSON.stringify(workloadsIn(objects))
      .match(/(?<="containerPort":)\d+/g)
      ?.join() ?? '';
  const setsPort = /"(env|envFrom|args|command)":/.test(JSON.stringify(workloadsIn(component.objects)));
  if (!port || port === 80 || portsIn(component.objects) !== '80' || setsPort) return;
  const source = { ...component.source, helm: { values: { service: { port } } } };
  const objects = await objectsOf(session, root, { ...component, source }).catch(() => []);
  if (portsIn(objects) !== String(port)) return;
  Object.assign(component, { source, objects });
  notes.push(`Sets the chart's service.port to ${port}, which the Dockerfile exposes.`);
}

/** A Deployment and a Service for each Dockerfile. Their files are added to `files`. */
function fromDockerfiles(found: Survey, files: Map<string, SnapshotFile>, notes: string[]): Chosen[] {
  const { root } = found;
  const named = new Map(
    shippedDockerfiles(found)
      .toReversed()
      .map((file) => [dnsName(basename(dirname(file))), file]),
  );
  const parts = [...named].toReversed().map(([name, file]) => {
    const build = buildOf(root, file);
    const [port = 8080, labels] = [exposedPort(build), { app: name }];
    const container = {
      name,
      image: name,
      env: [{ name: 'PORT', value: String(port) }],
      readinessProbe: { tcpSocket: { port }, periodSeconds: 1 },
    };
    const template = { metadata: { labels }, spec: { containers: [container] } };
    const objects: KubeObject[] = [
      {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: { name },
        spec: { selector: { matchLabels: labels }, template },
      },
      { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec: { selector: labels, ports: [{ port }] } },
    ];
    files.set(`${generatedFolder}/${name}.yaml`, { content: yamlOf(objects) });
    notes.push(
      `Builds ${pathWithin(root, file)}. No chart or manifest runs it, so it gets a Deployment and a Service on port ${port}.`,
    );
    return { objects, image: imageEntry(root, name, build) };
  });
  if (parts.length === 0) return [];
  const [objects, images] = [parts.flatMap((each) => each.objects), parts.map(({ image }) => image)];
  return [{ name: dnsName(basename(root)), kind: 'manifests', source: { path: generatedFolder }, objects, images }];
}

function workflowFor(found: Survey, components: Chosen[], notes: string[]): object {
  const tests = k6TestsOf(found);
  const test = tests.find(({ takesAddress }) => takesAddress);
  const built = components.flatMap(({ images }) => images.map(({ name }) => name));
  const target = chooseService(
    components.flatMap(({ objects }) => objects),
    built,
    (test ?? tests[0])?.text ?? '',
  );
  if (!target) {
    notes.push('Applies no load, since no Service takes HTTP requests. The run passes once all is healthy.');
    return { template: 'noop' };
  }
  const { service, path = '/', others } = target;
  notes.push(`Loads the Service ${service} with ${test ? test.file : `the built-in test, at ${path}`}.`);
  if (others.length > 0) notes.push(`The other Services are ${others.join(', ')}.`);
  for (const { file, takesAddress } of tests.filter((each) => each !== test))
    notes.push(
      takesAddress
        ? `Another test is ${file}.`
        : `Left out ${file}, whose address is fixed. Have it read __ENV.BASE_URL.`,
    );
  const own = test && { file: test.file, urlVariable: test.variables.join(' ') || undefined };
  return { template: 'k6-http', params: { service, ...(own ?? (path !== '/' && { path })) } };
}

function manifestOf({ name, source, objects, images }: Chosen): object {
  // Argo CD makes the Component's namespace, and no other that its objects name.
  const [namespace, another] = new Set(objects.flatMap(({ metadata }) => metadata?.namespace ?? []));
  const spec = {
    ...(namespace !== 'default' && !another && { namespace }),
    sources: [source],
    ...(images.length > 0 && { images }),
  };
  return { apiVersion, kind: 'Component', metadata: { name }, spec };
}

/** Short maps of plain values go on one line. */
function yamlOf(manifests: object[]): string {
  const texts = manifests.map((manifest) => {
    const document = new Document(manifest, { aliasDuplicateObjects: false, compat: 'yaml-1.1' });
    visit(document, {
      Map(key, map) {
        map.flow = typeof key !== 'number' && map.items.length === 1 && map.items.every(({ value }) => isScalar(value));
      },
    });
    return document.toString({ flowCollectionPadding: false, lineWidth: 0 });
  });
  return texts.join('---\n');
}
