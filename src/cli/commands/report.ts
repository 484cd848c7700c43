import { exportReport, type ReportOptions } from '../../client/results/export-report.ts';
import type { Context } from '../context.ts';

/** Succeeds whatever the verdict was: the report is what was asked for. */
export async function report(dir: string, options: ReportOptions, { stdout, env }: Context): Promise<number> {
  const exported = await exportReport(dir, options, env);
  stdout.write('text' in exported ? exported.text : `${exported.path}\n`);
  return 0;
}
