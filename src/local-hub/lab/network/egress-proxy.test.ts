import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, it, onTestFinished } from 'vitest';
import { shareProxy } from './egress-proxy.ts';
import { directAccess } from './host-access.ts';

const labCidr = '10.201.0.0/16';

describe("the host's proxy, inside the lab", () => {
  it('sets no variable where there is none', async () => {
    expect(
      (await shareProxy({ NO_PROXY: 'corp.test' }, directAccess('127.0.0.1'), { host: '127.0.0.1', range: labCidr }))
        .env,
    ).toEqual({});
  });

  it("is never used for the lab's own addresses", async () => {
    const { env } = await shareProxy(
      { https_proxy: 'proxy.test:3128', NO_PROXY: 'corp.test' },
      directAccess('127.0.0.1'),
      { host: '127.0.0.1', range: labCidr },
    );
    expect(env.HTTPS_PROXY).toBe('http://proxy.test:3128/');
    expect(env.NO_PROXY?.split(',')).toEqual(expect.arrayContaining(['corp.test', labCidr, '.svc']));
  });

  it('is relayed where it listens on loopback, until the lab closes', async () => {
    const proxy = createServer((_, response) => response.end('proxy')).listen(0, '127.0.0.1');
    await once(proxy, 'listening');
    onTestFinished(() => proxy.close().closeAllConnections());
    const HTTP_PROXY = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/`;
    const shared = await shareProxy({ HTTP_PROXY }, directAccess('127.0.0.1'), { host: '127.0.0.1', range: labCidr });
    expect(shared.env.HTTP_PROXY).not.toBe(HTTP_PROXY);
    expect(await (await fetch(shared.env.HTTP_PROXY!)).text()).toBe('proxy');
    shared.close();
    await expect(fetch(shared.env.HTTP_PROXY!)).rejects.toThrow('fetch failed');
  });
});
