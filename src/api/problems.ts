export type Path = (string | number)[];

/** A mistake in a manifest. The command line turns its place into a file, line and column. */
export type Problem = {
  message: string;
  /** From the root of the object: `['spec', 'targets', 0]`. */
  path: Path;
  /** The object that holds the mistake, where that is not the Experiment or Comparison. */
  within?: { kind: string; name: string };
  /** Reported, but no reason to refuse. */
  warning?: boolean;
};

export function formatPath(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index ? `.${step}` : step)).join('');
}

export function formatProblem({ message, path, within }: Problem): string {
  const place = [within && `${within.kind} ${within.name}`, formatPath(path)].filter(Boolean).join(', ');
  return place ? `${place}: ${message}` : message;
}

/** ` Did you mean "app"?`, or nothing where no candidate is near. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const limit = Math.max(1, Math.min(3, Math.floor(word.length / 3)));
  const near = [...new Set(candidates)]
    .filter((candidate) => candidate !== word && Math.abs(candidate.length - word.length) <= limit)
    .map((candidate) => ({ candidate, edits: editDistance(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ edits }) => edits <= limit)
    .sort((a, b) => a.edits - b.edits);
  const best = near.filter(({ edits }) => edits === near[0]?.edits).slice(0, 3);
  return best.length ? ` Did you mean ${best.map(({ candidate }) => `"${candidate}"`).join(' or ')}?` : '';
}

/** Swapping two neighbours counts as one edit, as it is the commonest slip. */
function editDistance(a: string, b: string): number {
  let older: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped =
        i > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? (older[j - 2] ?? Infinity) + 1 : Infinity;
      const replaced = (above[j - 1] ?? 0) + Number(a[i - 1] !== b[j - 1]);
      row.push(Math.min((above[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1, replaced, swapped));
    }
    [older, above] = [above, row];
  }
  return above[b.length] ?? 0;
}
