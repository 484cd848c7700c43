import { printable } from '../../system/text.ts';
import type { Context } from '../context.ts';
import { painter } from './terminal.ts';

const frames = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const clearLine = '\r\u001b[2K';

/** Says what is happening, on standard error: one moving line on a terminal, and a plain line per change elsewhere. */
export class Progress {
  readonly #context: Context;
  readonly #began = performance.now();
  #current = { stage: '', detail: '' };
  #timer: NodeJS.Timeout | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Whether details replace each other, so that many of them cost the reader nothing. */
  get moving(): boolean {
    const { stderr, env } = this.#context;
    return stderr.isTTY === true && env.TERM !== 'dumb';
  }

  /** On a terminal, a stage keeps its line once the next begins, while details replace each other. */
  show(stage: string, detail = ''): void {
    const { stderr } = this.#context;
    const previous = this.#current;
    const next = { stage: printable(stage), detail: printable(detail).replace(/\s*\n\s*/g, ' ') };
    if (next.stage === previous.stage && next.detail === previous.detail) return;
    if (next.stage !== previous.stage) this.stop();
    this.#current = next;
    if (!this.moving)
      return void stderr.write(`${this.#elapsed()}  ${next.stage}${next.detail && `: ${next.detail}`}\n`);
    this.#timer ??= setInterval(() => this.#draw(), 100).unref();
    this.#draw();
  }

  stop(): void {
    const { stderr, env } = this.#context;
    if (!this.#timer) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    stderr.write(`${clearLine}${painter(stderr, env)('dim', `${this.#elapsed()}  ${this.#current.stage}`)}\n`);
  }

  #draw(): void {
    const { stderr } = this.#context;
    const { stage, detail } = this.#current;
    const frame = frames[Math.floor(performance.now() / 100) % frames.length];
    const line = `${this.#elapsed()} ${frame} ${stage}${detail && `: ${detail}`}`;
    stderr.write(clearLine + line.slice(0, (stderr.columns || 80) - 1));
  }

  #elapsed(): string {
    return `${((performance.now() - this.#began) / 1000).toFixed(1).padStart(6)}s`;
  }
}
