import { expect, test } from 'vitest';
import { clusterSpec } from './cluster.ts';
import { operatorConfig } from '../config/config.ts';

test.each([
  ['e2-medium', true],
  ['t3.large', true],
  ['Standard_D2s_v3', true],
  ['', false],
  ['e2 medium', false],
  ['${zone}', false],
])('a target and the configuration agree on the machine type "%s"', (machineType, valid) => {
  expect(clusterSpec.safeParse({ type: 'talos', machineType }).success).toBe(valid);
  const talos = { machineType, controlPlaneMachineType: machineType };
  expect(operatorConfig.safeParse({ providers: { talos } }).success).toBe(valid);
});
