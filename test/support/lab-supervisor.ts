// The lab's real supervisor, with a stand-in for the operator: a ConfigMap in `default` asks for a cluster, and gets
// that cluster's state written into it. It lets the lab be tested by itself.
import { Kube } from '../../src/kube/client.ts';
import { type KubeObject, resource } from '../../src/kube/objects.ts';
import { watch } from '../../src/kube/watch.ts';
import { labBackend } from '../../src/local-hub/lab/backend.ts';
import { labSettings } from '../../src/local-hub/settings.ts';
import { supervise } from '../../src/local-hub/supervisor.ts';

type Order = KubeObject & { data: { wanted: 'yes' | 'no' } };

const orders = resource<Order>('v1', 'ConfigMap');

const settings = labSettings(process.env);

await supervise(settings, labBackend(settings), {
  manifests: [],
  async startOperator({ connection, provider }) {
    const kube = new Kube(connection);
    const stopping = new AbortController();
    const { signal } = stopping;
    const live = new Set<string>();
    let notify = () => {};
    let queue = Promise.resolve();

    async function reconcile(name: string) {
      const ref = { namespace: 'default', name };
      const wanted = (await kube.get(orders, ref))?.data.wanted === 'yes';
      const request = {
        owner: { ...ref, uid: name },
        target: 'app',
        cluster: { type: 'local' as const },
        expiresAt: new Date(),
        namespaces: [],
        images: [],
      };
      await (wanted ? provider.create(request) : provider.delete(request));
      const state = await provider.observe(request);
      if (state.kind === 'absent') live.delete(name);
      else live.add(name);
      await kube.patch(orders, ref, { data: { state: JSON.stringify(state) } });
      notify();
    }

    const enqueue = ({ name }: { name: string }) =>
      void (queue = queue.then(() => reconcile(name)).catch(console.error));
    provider.watch(enqueue, signal);
    void watch(kube, orders, { namespace: 'default', labelSelector: 'order', signal }, (event) => {
      if (event.type === 'changed') enqueue(event.object.metadata);
    });
    return {
      busy: () => live.size > 0,
      onChange: (listener) => void (notify = listener),
      async stop() {
        stopping.abort();
        kube.close();
      },
    };
  },
});
process.exit(0);
