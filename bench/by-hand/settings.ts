// The by-hand job leaves each program's speed settings at their defaults, where the lab has tuned them.
import type { ProgramSpec } from '../../src/system/daemon.ts';

const tuned = /^--(iptables-min-sync-period|kube-api-qps|kube-api-burst|housekeeping-interval)=/;

export function untuned(program: ProgramSpec): ProgramSpec {
  return { ...program, args: program.args.filter((flag) => !tuned.test(flag)) };
}

/** Its one setting is the wait after each event, since nobody would sit out the default of 10 s. */
export function workflowController(executorImage: string): ProgramSpec {
  return {
    program: 'workflow-controller',
    args: [
      '--kubeconfig=workflows.kubeconfig',
      `--executor-image=${executorImage}`,
      '--executor-image-pull-policy=Never',
    ],
    env: { LEADER_ELECTION_DISABLE: 'true', DEFAULT_REQUEUE_TIME: '1s' },
  };
}
