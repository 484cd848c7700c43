// Result folders as a nightly Schedule leaves them.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { day } from '../../src/api/duration.ts';
import { shortHash } from '../../src/api/names.ts';
import type { Result } from '../../src/results/format.ts';
import { Dice } from './dice.ts';
import { sampleRun } from './report-samples.ts';

export const commitOf = (night: number): string => shortHash(String(night)).repeat(5);

export type Night = Partial<Result> & { slowdown?: number; isSkipped?: boolean };

/** Nights count from 1. Gives their folders. */
export function writeNights(root: string, count: number, nightAt: (night: number) => Night = () => ({})): string[] {
  const [dice, sample] = [new Dice(20), sampleRun()];
  return Array.from({ length: count }, (_, index) => index + 1).flatMap((night) => {
    const { slowdown = 1, isSkipped, ...changes } = nightAt(night);
    const noisy = (value: number): number => Number((value * (1 + 0.03 * dice.normal())).toPrecision(4));
    const metrics = {
      ...sample.metrics,
      p50: noisy(2.8 * slowdown),
      p95: noisy(7.4 * slowdown),
      rps: noisy(5600 / slowdown),
    };
    const createdAt = new Date(Date.UTC(2026, 0, 1, 2, 30) + (night - 1) * day).toISOString();
    const name = `nightly-${createdAt.slice(0, 10).replaceAll('-', '')}-0230-1a2b3c4d`;
    const revision = { commit: commitOf(night), branch: 'main' };
    const dir = join(root, name);
    if (isSkipped) return [];
    mkdirSync(dir, { recursive: true });
    writeFileSync(
      join(dir, 'result.json'),
      JSON.stringify({ ...sample, uid: `night-${night}`, name, createdAt, revision, metrics, ...changes }),
    );
    return dir;
  });
}
