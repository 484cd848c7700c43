// One cluster, started as a person would: each step after the last. It uses the lab's namespaces and keys.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Kube } from '../../src/kube/client.ts';
import {
  apiServer,
  apiServerReady,
  controllerManager,
  etcd,
  writeKeys,
} from '../../src/local-hub/lab/cluster/control-plane.ts';
import * as programs from '../../src/local-hub/lab/cluster/node-programs.ts';
import { nodeSetupScript } from '../../src/local-hub/lab/cluster/node-setup.ts';
import type { Node } from '../../src/local-hub/lab/cluster/node.ts';
import { LabFolder } from '../../src/local-hub/lab/folder.ts';
import type { Network } from '../../src/local-hub/lab/network/network.ts';
import { createSandbox } from '../../src/local-hub/lab/sandbox.ts';
import type { LabSettings } from '../../src/local-hub/settings.ts';
import type { Toolbox } from '../../src/local-hub/tools/toolbox.ts';
import { yamlOf } from '../../src/manifests/yaml/write.ts';
import { snapshotMount } from '../../src/packaging/snapshot.ts';
import { until } from '../../src/system/wait.ts';
import { untuned } from './settings.ts';

export type Machine = { settings: LabSettings; state: LabFolder; tools: Toolbox; network: Network };

export type HandMade = Node & { kubectl: (args: string, objects?: object[]) => Promise<string> };

export async function startCluster(machine: Machine, slot: number, archives: string[]): Promise<HandMade> {
  const { settings, state, tools, network } = machine;
  const { addresses } = network;
  const [name, address, folder] = [`node-${slot}`, addresses.node(slot), state.clusterFolder(slot)];
  const cgroup = `petri-${state.id}-${slot}`;
  const facts = { name, address, folder, cgroup, addresses, cniDir: tools.cniDir, nameserver: undefined };
  const plane = { folder, address, port: 6443, ...addresses };
  state.cluster(slot).write({ name, cgroup });
  await mkdir(join(folder, 'tmp'), { recursive: true });
  const keys = await writeKeys(plane);
  await programs.writeNodeFiles(facts, keys);

  const folders = {
    [state.root]: state.root,
    [settings.cacheDir]: settings.cacheDir,
    [snapshotMount]: state.snapshots,
  };
  const sandbox = await createSandbox({ tools, folder, setup: nodeSetupScript({ ...facts, folders }), died() {} });
  state.cluster(slot).amend({ init: sandbox.init });
  await network.connect(sandbox, slot);
  const kubectl: HandMade['kubectl'] = (args, objects) =>
    sandbox.run('kubectl', ['--kubeconfig=admin.kubeconfig', ...args.split(' ')], objects && yamlOf(objects));

  for (const program of [etcd(), programs.containerd({}), apiServer(plane)]) sandbox.start(program);
  for (const archive of archives) await sandbox.run('ctr', ['--namespace', 'k8s.io', 'images', 'import', archive]);
  const kube = new Kube(keys.admin);
  await apiServerReady(kube, AbortSignal.timeout(90_000)).finally(() => kube.close());
  const rest = [
    programs.kubelet(facts),
    controllerManager(),
    programs.scheduler(),
    programs.proxy(facts),
    programs.coredns(),
  ];
  for (const program of rest) sandbox.start(untuned(program));
  await kubectl('create -f -', programs.nodeRights());
  const isReady = async (): Promise<boolean> => Boolean(await kubectl(`wait --for=condition=Ready node/${name}`));
  await until(`${name} to be Ready`, isReady, { everyMs: 200 });
  const reach = (port: number): Promise<string> => network.reach(facts.address, port);
  return { connection: keys.admin, reach, facts, sandbox, keys, kube, kubectl };
}
