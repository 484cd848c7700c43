// What differs between the runs on either side of a change, besides their figures.
import type { Circumstances } from '../../report/history-facts.ts';
import { provenanceDifferences } from '../../report/provenance.ts';
import type { Result } from '../../results/format.ts';
import { openSaved } from '../results/saved-result.ts';
import { commitsOf } from './summary.ts';

/** These follow from the commit, and change with each one. */
const ofCommit = /\.(built|repoURL|targetRevision)$/;

/** A comparison's first trial stands for its machines. */
async function recordOf(dir: string): Promise<{ commits: Map<string, string>; run?: Result }> {
  const saved = await openSaved(dir);
  if (saved.kind === 'run') return { commits: commitsOf(saved.result), run: saved.result };
  const [trial] = saved.runs.values();
  const { spec } = saved.result.manifest;
  return { commits: commitsOf(saved.result), run: trial && { ...trial, manifest: { spec: { ...spec, seed: 0 } } } };
}

export async function circumstancesBetween(earlier: string, later: string): Promise<Circumstances> {
  const [before, after] = await Promise.all([recordOf(earlier), recordOf(later)]);
  const ranges = [...after.commits].flatMap(([component, to]) => {
    const from = before.commits.get(component);
    return from ? { component: component || undefined, from, to } : [];
  });
  const moved = ranges.filter(({ from, to }) => from !== to);
  const distinct = new Map((moved.length > 0 ? moved : ranges.slice(0, 1)).map((each) => [each.from + each.to, each]));
  const differences = (before.run && after.run ? provenanceDifferences([[before.run], [after.run]]) : []).map(
    ({ fact, values: [[from = ''] = [], [to = ''] = []] }) => ({ fact, from, to }),
  );
  const among = (pattern: RegExp): typeof differences => differences.filter(({ fact }) => pattern.test(fact));
  // Where no commit tells of it, a local folder's new snapshot is all that shows an edit.
  const isNews = ({ fact }: { fact: string }): boolean => moved.length === 0 || !ofCommit.test(fact);
  return {
    commits: [...distinct.values()],
    machine: among(/^\S+ (cluster|Kubernetes|nodes)$/),
    manifest: among(/^spec\./).filter(isNews),
    software: among(/^Petri$|^\S+ image /).filter(({ from, to }) => from !== 'none' && to !== 'none'),
  };
}
