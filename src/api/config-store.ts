import * as z from 'zod';
import { objectName } from './fields.ts';

export const storeConfig = z
  .strictObject({
    endpoint: z.url().describe('The S3 endpoint, as the operator and workflow pods reach it.'),
    bucket: z.string().min(3),
    region: z.string().default('us-east-1'),
    secret: objectName
      .default('petri-store')
      .describe("A Secret in the operator's namespace, with `accessKey` and `secretKey`."),
  })
  .describe('Where results and artifacts are kept. Without it a run keeps only what fits in its status.');

export type StoreConfig = z.output<typeof storeConfig>;
