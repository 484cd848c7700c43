// Writes the files that follow from the source. A test fails when they have drifted.
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { packagePath } from '../src/system/package.ts';
import { generatedFiles } from './generated.ts';

for (const [name, render] of Object.entries(generatedFiles(process.env))) {
  await mkdir(dirname(packagePath(name)), { recursive: true });
  await writeFile(packagePath(name), await render());
}
