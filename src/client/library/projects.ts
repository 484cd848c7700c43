// What stands behind each Project that `load` has returned.
import type { Overrides } from '../../manifests/run.ts';
import { InputError } from '../../system/errors.ts';
import type { LoadedProject } from '../load.ts';
import type { Project } from './types.ts';

type Source = { loaded: LoadedProject; path: string; overrides: Overrides };

export const sources = new WeakMap<Project, Source>();

export function sourceOf(project: Project): Source {
  const source = sources.get(project);
  if (!source) throw new InputError('That is not a project. Give what `await load(path)` returns.');
  return source;
}
