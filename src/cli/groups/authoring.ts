import type { Group } from './flags.ts';

export const authoring: Group = (program) => {
  program.commandsGroup('Write manifests:');
};
