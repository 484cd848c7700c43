import { describe, expect, it } from 'vitest';
import { newPodRules, type Pod, type Policy } from './packet-rules.ts';

const range = '10.201.128.0/22';

function pod(namespace: string, status: Pod['status'], spec?: Pod['spec']): Pod {
  return { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'pod', namespace }, spec, status };
}

function rules(pods: Pod[], ...policyTypes: string[]): string[] {
  const policy: Policy = {
    apiVersion: '',
    kind: '',
    metadata: { name: 'deny', namespace: 'shop' },
    spec: { policyTypes },
  };
  return newPodRules(range, pods, [policy]).match(/-s .*/g) ?? [];
}

describe('connections from a pod whose address the enforcer cannot know yet', () => {
  const running = pod('other', { phase: 'Running', podIP: '10.201.128.2' });
  const starting = pod('shop', { phase: 'Pending' });

  it('are dropped while an egress policy may apply to it, and those of known pods are not', () => {
    const ended = pod('shop', { phase: 'Succeeded', podIP: '10.201.128.3' });
    expect(rules([running, ended, starting], 'Egress')).toEqual(['-s 10.201.128.2 -j RETURN', `-s ${range} -j DROP`]);
  });

  it('are left alone otherwise', () => {
    expect(rules([running, starting], 'Ingress')).toEqual([]);
    expect(rules([running, pod('other', { phase: 'Pending' })], 'Egress')).toEqual([]);
    expect(rules([running, pod('shop', { phase: 'Pending' }, { hostNetwork: true })], 'Egress')).toEqual([]);
  });
});
