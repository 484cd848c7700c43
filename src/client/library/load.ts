import { resolve } from 'node:path';
import { problemOf } from '../../system/diagnostics.ts';
import { InputError } from '../../system/errors.ts';
import { loadRunnable } from '../load.ts';
import { sources } from './projects.ts';
import { librarySession } from './session.ts';
import type { LoadOptions, Project } from './types.ts';

/**
 * Reads a manifest, a folder of manifests, or a result folder to run again. Rejects with an InputError, whose
 * `problems` give each mistake's file and line.
 */
export async function load(path: string, options: LoadOptions = {}): Promise<Project> {
  const { env, ...overrides } = options;
  if (typeof path !== 'string') throw new InputError('load takes the path of a file or a folder.');
  const loaded = await loadRunnable(librarySession({ env }), path, overrides);
  const { kind, metadata } = loaded.manifest;
  const project = {
    kind,
    name: metadata.name ?? metadata.generateName ?? '',
    warnings: loaded.warnings.map(problemOf),
  };
  sources.set(project, { loaded, path: resolve(path), overrides });
  return project;
}
