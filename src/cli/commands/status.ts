import type { Experiment } from '../../api/experiment/experiment.ts';
import { type Context, type HubOptions, printJson } from '../context.ts';
import { flagsFor, type Hub, withHub } from '../../client/hub.ts';
import { findRecord } from '../../client/records.ts';
import { comparisonJson, comparisonState } from '../output/comparison-summary.ts';
import { scheduleState } from '../../client/run/schedule.ts';
import { serviceAddresses } from '../../client/services.ts';
import { criteriaTable, headline, metricsTable, receiptText, summaryJson } from '../output/summary.ts';
import { painter, printable, table } from '../output/terminal.ts';

export function status(context: Context, name: string, options: HubOptions & { json?: boolean }): Promise<number> {
  return withHub(context, options, async (hub) => {
    const record = await findRecord(hub, name, options);
    if (record.kind === 'Experiment') await showExperiment(context, options, hub, record);
    else if (!options.json)
      context.stdout.write(
        record.kind === 'Comparison' ? comparisonState(context, record) : scheduleState(context, record),
      );
    else if (record.kind === 'Comparison')
      printJson(context, comparisonJson({ comparison: record, verdict: record.status?.verdict }));
    else
      printJson(context, {
        kind: record.kind,
        name: record.metadata.name,
        namespace: record.metadata.namespace,
        ...record.status,
      });
    return 0;
  });
}

async function showExperiment(
  context: Context,
  options: HubOptions & { json?: boolean },
  hub: Hub,
  experiment: Experiment,
): Promise<void> {
  const { metadata, spec, status: state } = experiment;
  const flags = flagsFor(options, metadata.namespace);
  const isUp = state?.timeline?.provisioned !== undefined && !state.timeline.teardown;
  const services = isUp ? await serviceAddresses(hub, experiment, flags) : [];
  const ui = isUp && state.workflowStatus && (await hub.config()).hub.workflowsUrl;
  const workflowURL = ui
    ? `${ui.replace(/\/$/, '')}/workflows/${state.namespace}/${state.workflowStatus?.name}`
    : undefined;
  if (options.json) return printJson(context, { ...summaryJson(experiment), services, workflowURL });

  const paint = painter(context.stdout, context.env);
  const rows = (title: string, cells: string[][]): string =>
    cells.length > 0
      ? `${paint('bold', title)}\n${table(
          cells.map((row) => row.map((cell) => printable(cell).replaceAll('\n', ' '))),
          '  ',
        )}`
      : '';
  const marks = { True: 'yes', False: 'no', Unknown: '...' };
  const targets = (state?.targets ?? []).flatMap((target) => [
    [target.name, target.phase, target.clusterName ?? '', target.message ?? target.endpoint ?? ''],
    ...(target.components ?? []).map((each) => [`  ${each.name}`, each.health, each.namespace, each.message ?? '']),
  ]);
  const kubeconfigs =
    isUp && spec.tutorial?.exposeKubeconfig
      ? spec.targets.map((target) => [target.name, `petri kubeconfig ${metadata.name} ${target.name}${flags}`])
      : [];
  const sections = [
    headline(experiment, paint),
    rows(
      'Conditions',
      (state?.conditions ?? []).map((each) => [each.type, marks[each.status], each.message]),
    ),
    rows('Targets', targets),
    rows('Open', [
      ...services.map((each) => [each.name, each.url ?? each.hint ?? '']),
      ...(workflowURL ? [['workflow', workflowURL]] : []),
    ]),
    rows('Kubeconfigs', kubeconfigs),
    metricsTable(state?.metrics ?? {}, {}),
    criteriaTable(state, paint),
    state?.cleanup ? receiptText(state.cleanup, paint) : '',
    state?.expiresAt
      ? `Expires at ${state.expiresAt}.\n`
      : 'The operator has not seen it yet. If that lasts, run `petri doctor`.\n',
  ];
  context.stdout.write(sections.filter(Boolean).join('\n'));
}
