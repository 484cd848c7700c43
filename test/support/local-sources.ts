// A run with one Component, `web`, loaded from a user's files and checked as `petri run` checks it.
import { operatorConfig } from '../../src/api/config/config.ts';
import { formatDiagnostic } from '../../src/system/diagnostics.ts';
import { type LoadOptions, loadProject } from '../../src/manifests/project.ts';
import { nothingOnHub } from '../../src/manifests/resolve.ts';
import type { Project } from '../../src/manifests/run.ts';
import { experimentWith, type Files, manifest } from './user-files.ts';

export type LoadedWeb = {
  run?: Project;
  messages: string[];
  /** The files in the snapshot, by their paths below the source's part of it. */
  names: string[];
};

/** The manifests of such a run. `spec` is the Component's. */
export function runOfWeb(params: object = {}, spec: object = {}): Files {
  return {
    'e.yaml': experimentWith([{ app: 'web', params }]),
    'c.yaml': manifest('Component', 'web', { sources: [{ path: 'web' }], ...spec }),
  };
}

export function chartAt(folder: string, files: Files = {}, metadata: object = {}): Files {
  const own = { 'Chart.yaml': { apiVersion: 'v2', name: folder.split('/').at(-1), version: '1.0.0', ...metadata } };
  return Object.fromEntries(Object.entries({ ...own, ...files }).map(([name, file]) => [`${folder}/${name}`, file]));
}

export async function loadWeb(root: string, options: LoadOptions = {}): Promise<LoadedWeb> {
  const { run, diagnostics } = await loadProject(root, options);
  const more = (await run?.diagnose({ lookup: nothingOnHub, config: operatorConfig.parse({}) })) ?? [];
  return {
    run,
    messages: [...diagnostics, ...more].map((each) => formatDiagnostic(each).replaceAll(`${root}/`, '')),
    names: [...(run?.gathered.components[0]?.files.keys() ?? [])].map((name) => name.replace(/^[^/]*\//, '')).sort(),
  };
}
