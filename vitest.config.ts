import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// A test that forgets its stand-in for Google's metadata server reaches a closed port on loopback.
const env = { PETRI_OFFLINE: '1', GCE_METADATA_HOST: '127.0.0.1:9' };
const minutes = 60_000;

// The tiers run one after another, since a lab wants the machine to itself.
export default defineConfig({
  test: {
    // The default spares a core, which on two cores leaves one worker.
    maxWorkers: Math.min(availableParallelism(), 4),
    projects: [
      {
        test: {
          name: 'unit',
          env,
          include: ['src/**/*.test.ts', 'test/*.test.ts'],
          testTimeout: 2 * minutes,
          sequence: { groupOrder: 0 },
        },
      },
      {
        test: {
          name: 'server',
          env,
          include: ['test/server/**/*.test.ts'],
          globalSetup: 'test/support/setup.ts',
          testTimeout: 3 * minutes,
          hookTimeout: 5 * minutes,
          sequence: { groupOrder: 1 },
        },
      },
      ...['lab', 'long', 'cluster-api'].map((name, index) => ({
        test: {
          name,
          env,
          include: [`test/${name}/**/*.test.ts`],
          globalSetup: 'test/support/setup.ts',
          fileParallelism: false,
          testTimeout: 6 * minutes,
          hookTimeout: 6 * minutes,
          sequence: { groupOrder: 2 + index },
        },
      })),
    ],
  },
});
