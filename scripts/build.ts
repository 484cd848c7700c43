// Bundles the command line and the library into dist/. Each command is a chunk of its own, loaded only when it runs.
import { execFileSync } from 'node:child_process';
import { build } from 'esbuild';

await build({
  entryPoints: {
    main: 'src/cli/main.ts',
    supervisor: 'src/supervisor.ts',
    relay: 'src/local-hub/lab/network/relay.ts',
    index: 'src/index.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // The rest (zod, yaml, commander) is on every command's path, and loads several times faster as one file.
  external: [
    '@kubernetes/client-node',
    '@observablehq/plot',
    '@peculiar/x509',
    'google-auth-library',
    'linkedom',
    'pino',
    'prom-client',
    'proxy-agent',
    'reflect-metadata',
    'tar',
    'write-file-atomic',
  ],
  banner: {
    js: "import { createRequire as petriRequire } from 'node:module'; const require = petriRequire(import.meta.url);",
  },
  logLevel: 'warning',
});

await build({
  entryPoints: { page: 'src/ui/browser.ts' },
  outdir: 'dist',
  bundle: true,
  minify: true,
  logLevel: 'error',
});

// The declarations of these files name no other file, so the rest of the source need not be read.
const library = ['connect', 'load', 'results', 'types', 'formats'].map((name) => `src/client/library/${name}.ts`);
const flags =
  '--ignoreConfig --declaration --emitDeclarationOnly --noCheck --noResolve --rootDir src --outDir dist/types';
execFileSync('node_modules/.bin/tsc', [...flags.split(' '), 'src/index.ts', 'src/system/errors.ts', ...library], {
  stdio: 'inherit',
});
