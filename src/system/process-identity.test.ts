import { spawn } from 'node:child_process';
import { expect, test } from 'vitest';
import { identify, isAlive, kill } from './process-identity.ts';

test.runIf(process.platform === 'linux')('a recorded pid that is now another process is not killed', async () => {
  const identity = identify(spawn('sleep', ['60']).pid!)!;
  await kill({ pid: identity.pid, started: `${identity.started}0` });
  expect(isAlive(identity)).toBe(true);
  await kill(identity);
  expect(isAlive(identity)).toBe(false);
});
