/** C(n, k), to about fourteen digits. */
export function choose(n: number, k: number): number {
  if (k < 0 || k > n) return 0;
  let ways = 1;
  for (let i = 1; i <= Math.min(k, n - k); i++) ways = (ways * (n - i + 1)) / i;
  return ways;
}

/** The standard normal's 97.5th percentile. */
export const z975 = 1.959963984540054;

/** P(Z <= z) for the standard normal, with its relative precision kept far into the lower tail. */
export function normalCdf(z: number): number {
  if (z > 0) return 1 - normalCdf(-z);
  const density = Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);
  if (z < -3) {
    let fraction = -z;
    for (let i = 100; i >= 1; i--) fraction = -z + i / fraction;
    return density / fraction;
  }
  let sum = 0;
  for (let term = z, i = 3; sum + term !== sum; term *= (z * z) / i, i += 2) sum += term;
  return 0.5 + density * sum;
}
