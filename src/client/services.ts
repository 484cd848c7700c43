import type { Experiment } from '../api/experiment/experiment.ts';
import { Kube } from '../kube/client.ts';
import { type KubeObject, resource } from '../kube/objects.ts';
import { messageOf } from '../system/errors.ts';
import type { HubConnection } from './hub.ts';
import { targetAccess } from './target-access.ts';

type Service = KubeObject & {
  spec: { ports?: { port: number; nodePort?: number }[] };
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
};

/** `hint` says how to get an address for a Service that has none. */
export type ServiceAddress = { name: string; url?: string; hint?: string };

/** Where the user can open each of `tutorial.services`. */
export function serviceAddresses(hub: HubConnection, experiment: Experiment, flags: string): Promise<ServiceAddress[]> {
  const { metadata, spec, status } = experiment;
  return Promise.all(
    (spec.tutorial?.services ?? []).map(
      async ({ name, target, service: serviceName, namespace: wanted, port }): Promise<ServiceAddress> => {
        let cluster: Kube | undefined;
        try {
          const access = await targetAccess(hub, experiment, target);
          const namespace = wanted ?? access.namespace;
          cluster = access.credentials && !access.onHub ? new Kube(hub.routed(access.credentials)) : hub.kube;
          const service = await cluster.get(resource<Service>('v1', 'Service'), { namespace, name: serviceName });
          const exposed = service?.spec.ports?.find((each) => port === undefined || each.port === port);
          if (!exposed)
            return {
              name,
              hint: `there is no Service ${namespace}/${serviceName}${port ? ` with the port ${port}` : ''}`,
            };
          const [ingress] = service?.status?.loadBalancer?.ingress ?? [];
          const node = status?.targets?.find((each) => each.name === access.name)?.address;
          if (ingress && access.isRouted)
            return { name, url: `http://${ingress.ip ?? ingress.hostname}:${exposed.port}` };
          // Only in the lab are nodes within the user's reach.
          if (exposed.nodePort && node && hub.credentials && access.isRouted)
            return { name, url: `http://${node}:${exposed.nodePort}` };
          const kubeconfig = `<(petri kubeconfig ${metadata.name} ${access.name}${flags})`;
          return {
            name,
            hint: `kubectl --kubeconfig ${kubeconfig} -n ${namespace} port-forward service/${serviceName} :${exposed.port}`,
          };
        } catch (error) {
          return { name, hint: messageOf(error) };
        } finally {
          if (cluster !== hub.kube) cluster?.close();
        }
      },
    ),
  );
}
