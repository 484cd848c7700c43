// `spec.workflow.secrets`: values that reach a workflow's steps as environment variables, and are in no manifest.
import * as z from 'zod';
import { keyedList, objectName, withRules } from '../fields.ts';
import { group, shortHash } from '../names.ts';

/** The Secret in the run's namespace that holds the values, each under the name of its variable. */
export const runSecretName = 'petri-secrets';

/** A Secret needs this label, set to `true`, before an Experiment may name it. Its owner thereby consents. */
export const workflowSecretLabel = `${group}/workflow-secret`;

/** The type of the Secret in which the command line hands over what it read from its environment. */
export const commandSecretType = `${group}/workflow-secrets`;

/** That Secret's name, from the UID of the Experiment, Comparison or Schedule that owns it. */
export function commandSecretName(ownerUid: string): string {
  return `petri-secrets-${shortHash(ownerUid)}`;
}

const variableName = z
  .string()
  .max(128)
  .regex(/^[A-Za-z_][A-Za-z0-9_]*$/, 'must be the name of an environment variable, such as API_TOKEN');

const workflowSecret = withRules(
  z.strictObject({
    name: variableName.describe('The environment variable that every step gets.'),
    fromEnv: variableName
      .optional()
      .describe('The variable of the `petri` command that holds the value. By default the one called `name`.'),
    secretKeyRef: z
      .strictObject({ name: objectName, key: z.string().min(1).max(253) })
      .optional()
      .describe(`A Secret in the Experiment's namespace, with the label \`${workflowSecretLabel}: "true"\`.`),
  }),
  {
    cel: '!(has(self.fromEnv) && has(self.secretKeyRef))',
    holds: ({ fromEnv, secretKeyRef }) => !fromEnv || !secretKeyRef,
    message: 'set fromEnv or secretKeyRef, not both',
  },
);

export const workflowSecrets = keyedList(workflowSecret, 'name', 50);

export type WorkflowSecret = z.infer<typeof workflowSecret>;
