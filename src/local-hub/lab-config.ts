import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { isNode, LineCounter, parseDocument, visit } from 'yaml';
import * as z from 'zod';
import type { LabSettings } from './settings.ts';

export type Login = { username: string; password: string };

export type LabConfig = {
  registries: { host: string; plainHttp?: boolean; login?: Login }[];
  repositories: { url: string; type: 'git' | 'helm' | 'oci'; plainHttp?: boolean; login?: Login }[];
  caFiles: string[];
  /** The image of MinIO, for a Kind hub. */
  storeImage: string;
};

class LabConfigError extends Error {
  override name = 'LabConfigError';
}

const access = {
  username: z.string().min(1).optional(),
  password: z.string().min(1).optional(),
  passwordEnv: z.string().min(1).optional(),
  plainHttp: z.boolean().optional(),
};

const schema = z.strictObject({
  registries: z
    .array(
      z.strictObject({
        host: z
          .string()
          .regex(/^[a-z0-9][a-z0-9.-]*(:\d+)?$/, 'expected a host such as ghcr.io, with no scheme or path'),
        ...access,
      }),
    )
    .default([]),
  repositories: z
    .array(z.strictObject({ url: z.string().min(1), type: z.enum(['git', 'helm', 'oci']).default('git'), ...access }))
    .default([]),
  caFiles: z.array(z.string().min(1)).default([]),
  storeImage: z.string().min(1).default('petri.local/minio-server'),
});

type Access = z.infer<z.ZodObject<typeof access>>;
type Refuse = (path: PropertyKey[], cause: string) => never;

/** Reads the lab's credentials and extra CAs. No error quotes the file, since any line may hold a password. */
export async function readLabConfig({ configFile, hostEnv }: LabSettings): Promise<LabConfig> {
  const lineCounter = new LineCounter();
  const text = existsSync(configFile) ? await readFile(configFile, 'utf8') : '';
  const document = parseDocument(text, { lineCounter, prettyErrors: false });
  const at = (offset: number): string => `${configFile}:${lineCounter.linePos(offset).line}`;
  const [syntax] = document.errors;
  if (syntax)
    throw new LabConfigError(
      `${at(syntax.pos[0])}: this is not valid YAML (${syntax.code.toLowerCase().replaceAll('_', ' ')})`,
    );
  visit(document, {
    // A password that starts with a star reads as an alias, and the parser's own error would quote it.
    Alias(_, alias) {
      if (!alias.resolve(document))
        throw new LabConfigError(
          `${at(alias.range?.[0] ?? 0)}: this is not valid YAML (quote a value that starts with *)`,
        );
    },
  });
  const refuse: Refuse = (path, cause) => {
    const nodes = path.map((_, index) => document.getIn(path.slice(0, index + 1), true));
    throw new LabConfigError(
      `${at(nodes.findLast(isNode)?.range?.[0] ?? 0)}: ${path.join('.') || 'the file'}: ${cause}`,
    );
  };
  const parsed = schema.safeParse(document.toJS() ?? {});
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    if (issue?.code === 'unrecognized_keys') refuse([...issue.path, issue.keys[0] ?? ''], 'unknown field');
    refuse(issue?.path ?? [], issue?.message ?? 'invalid');
  }

  const loginOf = ({ username, password, passwordEnv }: Access, path: PropertyKey[]): Login | undefined => {
    if (!username && !password && !passwordEnv) return undefined;
    if (!username || !password === !passwordEnv) refuse(path, 'give a username, and either password or passwordEnv');
    return {
      username,
      password:
        password ?? (hostEnv[passwordEnv ?? ''] || refuse([...path, 'passwordEnv'], 'that variable is not set')),
    };
  };
  const { registries, repositories, caFiles, storeImage } = parsed.data;
  return {
    storeImage,
    registries: registries.map((entry, index) => ({
      host: entry.host,
      plainHttp: entry.plainHttp,
      login: loginOf(entry, ['registries', index]),
    })),
    repositories: repositories.map((entry, index) => ({
      url: entry.url,
      type: entry.type,
      plainHttp: entry.plainHttp,
      login: loginOf(entry, ['repositories', index]),
    })),
    caFiles: caFiles.map((file, index) => {
      const path = resolve(dirname(configFile), file);
      return existsSync(path) ? path : refuse(['caFiles', index], `${path} does not exist`);
    }),
  };
}
