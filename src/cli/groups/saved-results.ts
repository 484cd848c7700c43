import type { Group } from './flags.ts';

export const savedResults: Group = (program) => {
  program.commandsGroup('Work on saved results:');
};
