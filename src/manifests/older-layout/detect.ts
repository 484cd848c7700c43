import { join } from 'node:path';
import { isFolder, isManifestName, listFolder, readText } from '../files.ts';

/** The folders that hold `argocd/`, which mark the older layout. */
export function olderTargetFolders(root: string): string[] {
  return listFolder(root).folders.filter((folder) => {
    const argocd = join(folder, 'argocd');
    const files = isFolder(argocd) ? listFolder(argocd).files.filter(isManifestName) : [];
    return files.some((file) => /kind["']?\s*:\s*["']?Application\b/.test(readText(file)));
  });
}
