// Argo CD quotes a chart's parameters in its errors, and a status goes on to the terminal, to Events and to the log.
import type { Experiment } from '../experiment/experiment.ts';
import { credentialValues } from './mask-manifest.ts';
import { type Redact, redactMessages, redactor } from './redact.ts';
import type { ExperimentStatus } from '../experiment/status.ts';

export type MaskStatus = (
  experiment: Pick<Experiment, 'metadata' | 'spec'>,
  status: ExperimentStatus,
) => ExperimentStatus;

/** Hides the manifest's credentials in a status's messages. One masker serves one run, and reads its manifest once. */
export function statusMasker(): MaskStatus {
  let version: string | undefined;
  let redact: Redact | undefined;
  return ({ metadata, spec }, status) => {
    const { frozen, ...rest } = status;
    const current = `${metadata.generation} ${frozen !== undefined}`;
    if (version !== current) {
      const values = credentialValues([spec, frozen]);
      [version, redact] = [current, values.length > 0 ? redactor(values) : undefined];
    }
    // What is frozen gets deployed, so it keeps its values.
    return redact ? { ...redactMessages(rest, redact), ...(frozen && { frozen }) } : status;
  };
}
