import type { Experiment } from '../../api/experiment/experiment.ts';
import { flagsFor, type HubOptions } from '../../client/session.ts';
import { type RecordState, recordState } from '../../client/status.ts';
import { outcomeJson } from '../../client/run/outcome.ts';
import { table } from '../../system/table.ts';
import { printable } from '../../system/text.ts';
import { type Context, printJson } from '../context.ts';
import { comparisonState } from '../output/comparison-summary.ts';
import { scheduleState, unseenByOperator } from '../output/schedule-summary.ts';
import { criteriaTable, headline, metricsTable, receiptText } from '../output/summary.ts';
import { painter } from '../output/terminal.ts';
import { withSession } from '../session.ts';

export async function status(
  context: Context,
  name: string,
  options: HubOptions & { json?: boolean },
): Promise<number> {
  const state = await withSession(context, options, (session) => recordState(session, name));
  const { record } = state;
  if (options.json) printJson(context, jsonOf(state));
  else if (record.kind === 'Experiment') showExperiment(context, options, record, state);
  else
    context.stdout.write(
      record.kind === 'Comparison' ? comparisonState(context, record) : scheduleState(context, record),
    );
  return 0;
}

function jsonOf({ record, services, workflowURL }: RecordState): object {
  const { name, namespace } = record.metadata;
  switch (record.kind) {
    case 'Experiment':
      return { ...outcomeJson({ kind: record.kind, record, saved: {}, services }), workflowURL };
    case 'Comparison':
      return outcomeJson({ kind: record.kind, record, saved: {}, verdict: record.status?.verdict });
    case 'Schedule':
      return { kind: record.kind, name, namespace, ...record.status };
  }
}

function showExperiment(
  context: Context,
  options: HubOptions,
  experiment: Experiment,
  { isUp, services, workflowURL }: RecordState,
): void {
  const { metadata, spec, status: state } = experiment;
  const flags = flagsFor(options, metadata.namespace);
  const paint = painter(context.stdout, context.env);
  const rows = (title: string, cells: string[][]): string =>
    cells.length > 0
      ? `${paint('bold', title)}\n${table(
          cells.map((row) => row.map((cell) => printable(cell).replaceAll('\n', ' '))),
          '  ',
        )}`
      : '';
  const truths = { True: 'yes', False: 'no', Unknown: '...' };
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
      (state?.conditions ?? []).map((each) => [each.type, truths[each.status], each.message]),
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
    state?.expiresAt ? `Expires at ${state.expiresAt}.\n` : `${unseenByOperator}\n`,
  ];
  context.stdout.write(sections.filter(Boolean).join('\n'));
}
