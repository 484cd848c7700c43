import * as z from 'zod';

export const providersConfig = z.strictObject({});

export const pricesConfig = z.strictObject({
  currency: z.string().default('USD'),
});
