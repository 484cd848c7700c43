// Bundles the command line into dist/. Each command is a chunk of its own, loaded only when it runs.
import { build } from 'esbuild';

await build({
  entryPoints: { main: 'src/cli/main.ts', supervisor: 'src/supervisor.ts' },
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
    'linkedom',
    'pino',
    'prom-client',
    'reflect-metadata',
    'tar',
    'write-file-atomic',
  ],
  banner: {
    js: "import { createRequire as petriRequire } from 'node:module'; const require = petriRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
