import { hasStatus } from '../../kube/errors.ts';
import { messageOf } from '../../system/errors.ts';

/** A `note` is worth knowing, and stops nothing. A `problem` says what to do about it. */
export type Finding = { subject: string; status: 'ok' | 'note' | 'problem'; message: string };

export type Diagnosis = Omit<Finding, 'subject'>;

export const ok = (message: string): Diagnosis => ({ status: 'ok', message });
export const note = (message: string): Diagnosis => ({ status: 'note', message });
export const problem = (message: string): Diagnosis => ({ status: 'problem', message });

/** What could not be looked at is never reported as fine. */
export async function examine(subject: string, check: () => Diagnosis | Promise<Diagnosis>): Promise<Finding> {
  try {
    return { subject, ...(await check()) };
  } catch (error) {
    return { subject, ...(hasStatus(error, 403) ? note(`not checked: ${error.message}`) : problem(messageOf(error))) };
  }
}
