/** Holm's step-down adjustment, in the order given. It bounds the chance of any false finding among all the tests. */
export function holm(ps: number[]): number[] {
  const adjusted = [...ps];
  let floor = 0;
  for (const [place, [index, p]] of [...ps.entries()].sort(([, a], [, b]) => a - b).entries()) {
    floor = Math.max(floor, Math.min(1, (ps.length - place) * p));
    adjusted[index] = floor;
  }
  return adjusted;
}
