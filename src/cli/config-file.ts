import { readFile } from 'node:fs/promises';
import { isNode, LineCounter, parseDocument } from 'yaml';
import { type OperatorConfig, operatorConfig } from '../api/config/config.ts';
import { formatPath } from '../api/problems.ts';
import { InputError, messageOf } from '../system/errors.ts';

/** The admin's configuration; the defaults where no file is named. */
export async function readConfig(file: string | undefined): Promise<OperatorConfig> {
  if (file === undefined) return operatorConfig.parse({});
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new InputError(`${file}: ${messageOf(error)}`);
  });
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false });
  const at = (offset: number): string => `${file}:${Object.values(lineCounter.linePos(offset)).join(':')}`;
  if (document.errors.length > 0)
    throw new InputError(document.errors.map(({ pos, message }) => `${at(pos[0])}: ${message}`).join('\n'));

  const parsed = operatorConfig.safeParse(document.toJS() ?? {});
  if (parsed.success) return parsed.data;
  const lines = parsed.error.issues.map((issue) => {
    const path = [...issue.path, ...(issue.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [])].map((step) =>
      typeof step === 'number' ? step : String(step),
    );
    const nearest = path.map((_, cut) => document.getIn(path.slice(0, path.length - cut), true)).find(isNode);
    return `${at(nearest?.range?.[0] ?? 0)}: ${formatPath(path)}: ${issue.message}`;
  });
  throw new InputError(lines.join('\n'));
}
