// Folders in the older layout, and `petri migrate` on them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { type Files, folderWith, petriIn } from './user-files.ts';

export const repoURL = 'https://git.example.com/lab.git';
export const argo = { apiVersion: 'argoproj.io/v1alpha1' };

export function application(name: string, source: object, more: object = {}): object {
  const spec = { source, destination: { name: 'target' }, syncPolicy: { automated: { selfHeal: true } }, ...more };
  return { ...argo, kind: 'Application', metadata: { name, labels: { experiment: 'Démo_1' } }, spec };
}

export const remote = application('web', { repoURL, path: 'apps/web' });
export const shell = (name: string, line: string) => ({
  name,
  container: { image: 'busybox', command: ['sh', '-c'], args: [line] },
});
export const workflow = (spec: object) => ({
  ...argo,
  kind: 'Workflow',
  metadata: { generateName: 'a-' },
  spec: { entrypoint: 'main', ...spec },
});

/** `files` are within `repo/experiments/demo`. */
export async function migrate(files: Files) {
  const root = folderWith(
    Object.fromEntries(Object.entries(files).map(([path, content]) => [join('repo/experiments/demo', path), content])),
  );
  const { code, err } = await petriIn(root, ['migrate', '@repo/experiments/demo', '--out', '@out']);
  const read = (path: string) =>
    parseAllDocuments(readFileSync(join(root, 'out', path), 'utf8')).map((each) => each.toJS());
  return {
    code,
    root,
    err: err.replaceAll('repo/experiments/demo/', ''),
    read,
    spec: (path: string) => read(path)[0].spec,
  };
}

export const page = 'wget -qO- http://web | grep Welcome';
export const wait = 'argocd app wait web';
export const step = (name: string, more: object = {}) => ({ name, template: name, ...more });
export const library = (name: string, spec: object) => ({
  ...argo,
  kind: 'WorkflowTemplate',
  metadata: { name },
  spec,
});
export const calls = (name: string) => ({
  name: 'main',
  steps: [[{ name: 'a', templateRef: { name, template: 'main' } }]],
});
export const migrateWorkflow = (spec: object, files: Files = {}) =>
  migrate({ 'target/argocd/app.yaml': remote, 'workflow/experiment.yaml': workflow(spec), ...files });
export const keysOf = (objects: { kind: string; metadata: { name: string } }[]) =>
  objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`);
