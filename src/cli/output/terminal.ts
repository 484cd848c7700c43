import { styleText } from 'node:util';
import type { Environment } from '../../system/environment.ts';
import type { Output } from '../context.ts';

export type Colour = 'bold' | 'dim' | 'red' | 'green' | 'yellow';
export type Paint = (colour: Colour, text: string) => string;

export function painter(output: Output, env: Environment): Paint {
  const plain = !output.isTTY || env.NO_COLOR || env.TERM === 'dumb';
  return (colour, text) => (plain ? text : styleText(colour, text, { validateStream: false }));
}
