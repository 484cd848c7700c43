import { expect, test } from 'vitest';
import type { Template } from '../../workflows/template.ts';
import { applicationUse, onlyServes, trimScript } from './step-purpose.ts';

const script = (source: string): Template => ({ script: { image: 'x', command: ['bash', '-eu'], source } });
const health = `kubectl get application web -n argocd -o jsonpath='{.status.health.status}'`;
const wait = `kubectl -n argocd wait application/web --for=jsonpath='{.status.health.status}'=Healthy`;
const page = 'wget -qO- http://web | grep Welcome';

test.each([
  wait,
  'timeout 60 argocd app wait {{inputs.parameters.app}} --health # then wget',
  `until [ "$(${health})" = Healthy ]; do sleep 5; done`,
  `until ${health} 2>/dev/null | grep -q Healthy; do echo "wget; $(date)"; sleep 1; done`,
  `set -e
   log() { echo "$1" >&2; }
   for i in $(seq 1 60); do
     STATUS=\`${health} || echo Unknown\`
     if [[ "$STATUS" == "Healthy" && $i -gt 0 ]]; then log ready; exit 0; fi
     n=$((i + 1))
   done
   kubectl get pods -A || true
   exit 1`,
  `while true; do
     case "$(${health})" in
       Healthy) break ;;
       Degraded|Missing) exit 1 ;;
     esac
   done`,
  'curl -sk https://argocd-server.argocd/api/v1/applications/web | jq -r .status.health.status | grep Healthy',
])('only waits: %s', (source) => {
  expect(onlyServes('wait', script(source))).toBe(true);
});

test.each([
  `${wait}\n${page}`,
  `${wait}; echo "$(wget -qO- http://web)"`,
  `${wait}; echo $(( $(wget -qO- http://web) + 1 ))`,
  `${wait}; [[ $(wget -qO- http://web) == Welcome ]]`,
  `check() { ${page}; }; ${wait}; check`,
  `${wait}; test -s /data/rows`,
  `${wait}; [ "{{workflow.parameters.n}}" -gt 5 ]`,
  `${wait}; grep Healthy /tmp/page`,
  `${wait}; kubectl get secret tls`,
  `${wait}; {{inputs.parameters.check}}`,
  `${wait}; sh <<END\n${page}\nEND`,
  `${wait}; echo ready >/shared/flag`,
  `${wait} & ${page}`,
  `${wait}; echo "unclosed`,
  wait.replace('Healthy', 'Degraded'),
  `[ "$(kubectl get application web -o jsonpath='{.status.sync.revision}')" = abc ]`,
  'kubectl get application web -o yaml | grep v2',
  'kubectl get pods -l app=web',
  'kubectl get deploy -n apps web',
  'kubectl wait --for=condition=available deploy/app',
  'curl -f http://web/api/v1/applications/1',
  'curl http://web/status | jq -e .status.health.status',
  `# ${wait}\n${page}`,
])('may test something: %s', (source) => {
  expect(onlyServes('wait', script(source))).toBe(false);
});

test('a program other than a shell, or a container beside the wait, may test something', () => {
  expect(onlyServes('wait', { script: { command: ['python'], source: wait } })).toBe(false);
  expect(onlyServes('wait', { ...script(wait), initContainers: [{ command: ['check'] }] })).toBe(false);
  const resource = { action: 'get', manifest: 'kind: Application', successCondition: 'status.sync.revision == a' };
  expect(onlyServes('wait', { resource })).toBe(false);
});

test.each([
  ['echo bye; kubectl delete application -l experiment=a || true; kind delete cluster', true],
  ['if [ "{{workflow.parameters.keep}}" = no ]; then helm uninstall web; fi', true],
  ['for a in $(kubectl get app -o name); do kubectl patch app "$a" -p {}; kubectl delete "$a"; done', true],
  [`${page}; kubectl delete application web`, false],
  [`${wait}; kubectl delete application web`, false],
  ['n=$(kubectl get pods | wc -l); [ $n = 1 ]; kubectl delete ns web', false],
  ['kubectl delete ns web; if kubectl get pv data; then exit 1; fi', false],
  ['kubectl exec db -- psql -c "delete from rows"', false],
  ['kubectl logs web | grep delete', false],
])('whether %s only deletes: %s', (source, expected) => {
  expect(onlyServes('delete', script(source))).toBe(expected);
});

test.each([
  [`set -e\n${wait}\n${page}\n`, `set -e\n${page}\n`],
  [`until [ "$(${health})" = Healthy ]; do\n sleep 1\ndone\n${page}`, page],
  [`${page}\n${wait}`, undefined],
  [`s=$(${health})\nwget http://web/$s`, undefined],
  [`for i in 1 2; do ${wait} && exit 0; done\n${page}`, undefined],
])('the wait is taken out of %j only where the rest means the same', (source, rest) => {
  const template = script(source);
  expect(trimScript('wait', template)).toBe(rest !== undefined);
  expect(template.script!.source).toBe(rest ?? source);
});

test.each([
  [`${page}; ${health}`, 'needs'],
  [`${page}; ${health} || true`, 'may'],
  [`${page}; KUBECONFIG=/k ${health}`, 'may'],
  [page, undefined],
])('%s: use of an Application is %s', (source, use) => {
  expect(applicationUse(script(source))).toBe(use);
});
