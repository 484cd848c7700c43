import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { trim, viewOf } from './view.ts';
import type { Workflow, WorkflowNode } from './workflow.ts';

function node(name: string, type: string, phase: string, message?: string, boundaryID = 'w'): WorkflowNode {
  return { id: name, name, type, phase, message, templateName: 'main', ...(name !== 'w' && { boundaryID }) };
}

function workflow(phase: string, nodes: WorkflowNode[], status: Workflow['status'] = {}): Workflow {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name: 'w', uid: 'u' },
    status: {
      phase,
      message: "child 'w-1' failed",
      nodes: Object.fromEntries(nodes.map((each) => [each.id, each])),
      ...status,
    },
  };
}

const nested = [
  node('w', 'Steps', 'Failed', "child 'w-1' failed"),
  node('w[0]', 'StepGroup', 'Succeeded'),
  node('w[0].tolerated', 'Pod', 'Failed', 'main: Error (exit code 9)'),
  node('w[1]', 'StepGroup', 'Failed', "child 'w-2' failed"),
  node('w[1].zflaky', 'Retry', 'Succeeded'),
  node('w[1].zflaky(0)', 'Pod', 'Failed', 'main: Error (exit code 8)'),
  node('w[1].build', 'DAG', 'Failed'),
  node('w[1].build.compile', 'Retry', 'Failed', 'No more retries left', 'w[1].build'),
  node('w[1].build.compile(0)', 'Pod', 'Failed', 'main: Error (exit code 1)', 'w[1].build'),
  node('w[1].build.compile(1)', 'Pod', 'Failed', 'main: OOMKilled (exit code 137)', 'w[1].build'),
  node('w.onExit', 'Pod', 'Failed', 'main: Error (exit code 7)', ''),
];
const cause = 'step "build.compile(1)" failed: main: OOMKilled (exit code 137)';

test('a failure names its step and cause, not one that was tolerated or retried away, nor the exit handler', () => {
  expect(viewOf(workflow('Failed', nested)).message).toBe(cause);
});

test('a failed exit handler is named where nothing else failed', () => {
  const nodes = [node('w', 'Pod', 'Succeeded'), nested.at(-1)!];
  expect(viewOf(workflow('Failed', nodes)).message).toBe('step "onExit" failed: exit code 7');
});

test('a cause that belongs to no pod is found too', () => {
  const deepest = node('w[0].again', 'Skipped', 'Error', 'Maximum recursion depth exceeded');
  const nodes = [nested[0]!, node('w[0]', 'StepGroup', 'Error', "child 'x' errored"), deepest];
  expect(viewOf(workflow('Failed', nodes)).message).toBe('step "again" failed: Maximum recursion depth exceeded');
  expect(viewOf(workflow('Failed', [], { message: 'invalid spec' })).message).toBe('invalid spec');
});

test('compressed nodes are decoded, under a cap, and offloaded ones are said to be unavailable', () => {
  const packed = (json: string) => workflow('Failed', [], { compressedNodes: gzipSync(json).toString('base64') });
  expect(viewOf(packed(JSON.stringify(workflow('', nested).status!.nodes))).message).toBe(cause);
  expect(viewOf(packed(' '.repeat(33 * 2 ** 20))).message).toContain('they pass 32 MiB');
  expect(viewOf(workflow('Failed', [], { offloadNodeStatusVersion: 'v' })).message).toContain('unavailable');
});

test('a running Workflow names a step that cannot start, but not one that is merely starting', () => {
  const waiting = (message: string) =>
    viewOf(workflow('Running', [node('w.a', 'Pod', 'Pending', message)], { message: '' })).message;
  expect(waiting('ImagePullBackOff: no such image')).toBe('step "a" cannot start: ImagePullBackOff: no such image');
  expect(waiting('PodInitializing')).toBeUndefined();
});

test('a message holds no password', () => {
  const nodes = [node('w', 'Pod', 'Failed', 'https://me:hunter2@db.example refused')];
  expect(viewOf(workflow('Failed', nodes)).message).toBe('step "main" failed: https://[redacted]@db.example refused');
});

test('a trimmed Workflow is small, and gives the same view', () => {
  const whole = { ...workflow('Failed', nested), spec: { shutdown: 'Stop', templates: [{ name: 'main' }] } };
  expect(viewOf(trim(trim(whole)))).toEqual({ ...viewOf(whole), stopping: true });
  expect(JSON.stringify(trim(whole)).length).toBeLessThan(300);
});
