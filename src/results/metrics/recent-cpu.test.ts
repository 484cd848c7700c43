import { expect, test, vi } from 'vitest';
import { counterGain } from './cost.ts';
import { sampleUsage } from './usage.ts';

test.each([0, 150, 400, 950])(
  'a burst at the start of a load counts whole, if that is heard of %i ms late',
  async (late) => {
    vi.useFakeTimers({ toFake: ['Date', 'setInterval', 'clearInterval'] });
    const start = Date.now() + 2030;
    const pod = { metadata: { uid: 'a', name: 'web', namespace: 'app' }, status: { phase: 'Running' } };
    const kube = { transport: { json: async () => ({ items: [pod] }) } };
    const burnt = () => Math.min(1, Math.max(0, (Date.now() - start) / 1000));
    const sampler = sampleUsage([{ name: 'app', kube, namespaces: ['app'], components: [] } as never], {
      podCounters: () => ({ cpu: 7 + burnt(), memory: 1 }),
      everyMs: 60_000,
    });
    try {
      await new Promise(setImmediate);
      vi.advanceTimersByTime(2030 + late);
      await sampler.loadStarted(start);
      vi.advanceTimersByTime(4000 - late);
      await sampler.loadEnded();
      const [track] = (await sampler.finish()).tracks;
      // k6's own time for the start can be a few milliseconds after the one in its log.
      const gain = counterGain(track!.cpu, { start: (start + 3) / 1000, end: (start + 4000) / 1000 });
      expect(gain).toBeCloseTo(1, 1);
    } finally {
      sampler.stop();
      vi.useRealTimers();
    }
  },
);
