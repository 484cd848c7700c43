/** Seeded randomness for simulations: xorshift128, filled by a linear congruence. */
export class Dice {
  readonly #state: [number, number, number, number];

  constructor(seed: number) {
    let word = seed;
    const next = () => (word = (Math.imul(word, 1_664_525) + 1_013_904_223) | 0);
    this.#state = [next(), next(), next(), next()];
    for (let i = 0; i < 16; i++) this.uniform();
  }

  /** Strictly between 0 and 1. */
  uniform(): number {
    const state = this.#state;
    const [first, , , last] = state;
    const mixed = first ^ (first << 11);
    state.copyWithin(0, 1);
    state[3] = last ^ (last >>> 19) ^ mixed ^ (mixed >>> 8);
    return ((state[3] >>> 0) + 0.5) / 2 ** 32;
  }

  normal(): number {
    return Math.sqrt(-2 * Math.log(this.uniform())) * Math.cos(2 * Math.PI * this.uniform());
  }

  chance(probability: number): boolean {
    return this.uniform() < probability;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)]!;
  }

  below(limit: number): number {
    return Math.floor(this.uniform() * limit);
  }
}
