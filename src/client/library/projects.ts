// What stands behind each Project that `load` has returned.
import { InputError } from '../../system/errors.ts';
import type { LoadFlags } from '../load.ts';
import type { LoadedProject } from '../loaded-project.ts';
import type { Project } from './types.ts';

type Source = { loaded: LoadedProject; path: string; overrides: LoadFlags };

export const sources = new WeakMap<Project, Source>();

export function sourceOf(project: Project): Source {
  const source = sources.get(project);
  if (!source) throw new InputError('That is not a project. Give what `await load(path)` returns.');
  return source;
}
