import * as z from 'zod';
import { duration, objectName } from '../fields.ts';

const address = z.url({ protocol: /^https?$/ }).regex(/^[a-z]+:\/\/[^/@?#]+\/?$/, 'must have no user, path or query');

export const storeConfig = z
  .strictObject({
    endpoint: address.describe('The S3 endpoint, as workflow pods reach it.'),
    operatorEndpoint: address.optional().describe('The same store as the operator reaches it, where that differs.'),
    publicEndpoint: address.optional().describe("The same store as users' machines reach it, where that differs."),
    bucket: z.string().regex(/^[a-z0-9][-a-z0-9.]{1,61}[a-z0-9]$/, 'must be an S3 bucket name'),
    region: z.string().default('us-east-1'),
    secret: objectName
      .default('petri-store')
      .describe("A Secret in the operator's namespace, with `accessKey` and `secretKey`."),
    webIdentity: z
      .strictObject({
        roleArn: z.string().min(1).describe("The operator's own role."),
        tokenFile: z.string().default('/var/run/secrets/petri-store/token').describe('The chart mounts a token here.'),
      })
      .optional()
      .describe("Sign in with the operator's ServiceAccount token, in place of `secret`."),
    kmsKeyArn: z.string().min(1).optional().describe('The KMS key that encrypts what is stored.'),
    artifacts: z
      .strictObject({
        stsEndpoint: address
          .optional()
          .describe("Where to call AssumeRole. By default the region's on AWS, and elsewhere the store itself."),
        roleArn: z.string().optional().describe('The role to assume. AWS needs one.'),
        maxSession: duration.default('12h').describe('The longest session that the role allows.'),
        secret: objectName
          .optional()
          .describe(
            "For a store without STS: a second Secret, whose keys every run gets. Runs can then reach each other's artifacts until those are collected, so limit it to `artifacts/`.",
          ),
      })
      .prefault({})
      .describe("How workflow pods sign in. By default each run gets a session that reaches only the run's own keys."),
    maxArtifactsGb: z.number().positive().default(10).describe('The most that is kept of the artifacts of one run.'),
  })
  .describe('Where results and artifacts are kept. Without it a run keeps only what fits in its status.');

export type StoreConfig = z.output<typeof storeConfig>;

/** In the run's namespace: the Secret that its pods sign in with, and the ConfigMap that points Argo at the store. */
export const artifactsName = 'petri-artifacts';

/** Where Argo writes. A run's pods reach this and nothing else. */
export function artifactPrefix(uid: string): string {
  return `artifacts/${uid}/`;
}

/** Where the result folder is. Only the operator writes here. */
export function resultPrefix(uid: string): string {
  return `results/${uid}/`;
}
