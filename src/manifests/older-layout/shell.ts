// The commands in a shell script, found well enough to tell what a step does. Nothing here runs or expands them.

export type Command = {
  /** Without quotes, redirections and leading assignments. A command substitution stands as `$()`. */
  words: string[];
  /** The variables that it sets. */
  assigns: string[];
  /** It follows `if`, `elif`, `while` or `until`. */
  isCondition: boolean;
  /** Its input is another command's output, or a here-string. */
  isPiped: boolean;
  /** It stands in a command substitution. */
  isCaptured: boolean;
  /** It is followed by `|| true`, `|| :` or `|| echo`. */
  mayFail: boolean;
  writesFile: boolean;
};

/** What stands between two of the script's outermost `;`, `&&` or line ends. `text` includes the one that ends it. */
export type Statement = { text: string; commands: Command[] };

const patterns = {
  blank: /(?:[ \t]|\\\n)+|#.*/y,
  operator: /;;|&&\s*|\|\|\s*|\|\s*|[;\n()]/y,
  redirection: /(?:&>>?|\d?>>?&?|<<<)[ \t]*/y,
  functionHead: /(?:function +)?[-\w]+ *\(\)\s*/y,
  arithmetic: /\$?\(\((?:[^()`]|\([^()`]*\)(?<!\$\([^()]*\)))*\)\)/y,
  doubleBrackets: /\[\[ (?:(?!\$\(|`).)*? \]\]/y,
  casePattern: /\s*(?!\s|esac\b)[^)`\n]*\)/y,
  singleQuoted: /'[^']*'/y,
  escape: /\\[^]/y,
  substitution: /\$\(|`/y,
  plain: /\{\{.*?\}\}|[^\s;&|()<>'"\\`$]+?(?=\{\{|[\s;&|()<>'"\\`$]|$)|\$/y,
  quotedPlain: /[^"\\`$]+|\$/y,
};

const openers = new Set(['if', 'while', 'until', 'for', 'case', '{']);
const closers = new Set(['fi', 'done', 'esac', '}']);
const prefixes = new Set(['if', 'elif', 'then', 'else', 'while', 'until', 'do', '!', '{', ...closers]);
const maxNesting = 20;

class Unreadable extends Error {}

/** Undefined for a script with a here-document, a background job or anything else that is not understood. */
export function statementsOf(script: string): Statement[] | undefined {
  try {
    return new Reader(script).statements();
  } catch (error) {
    if (error instanceof Unreadable) return undefined;
    throw error;
  }
}

class Reader {
  readonly #script: string;
  readonly #functions = new Set<string>();
  #commands: Command[] = [];
  #at = 0;
  /** How many blocks, such as `if` and `for`, are open. */
  #depth = 0;
  #isCondition = false;
  /** What will close each command substitution that is open. */
  readonly #ends: string[] = [];

  constructor(script: string) {
    this.#script = script;
  }

  statements(): Statement[] {
    const statements: Statement[] = [];
    for (let start = 0, operator = ''; this.#at < this.#script.length;) {
      operator = this.#command(operator);
      if (this.#depth > 0 || ['|', '||'].includes(operator)) continue;
      statements.push({ text: this.#script.slice(start, this.#at), commands: this.#commands });
      [start, this.#commands] = [this.#at, []];
    }
    if (this.#depth !== 0 || this.#commands.length > 0) throw new Unreadable();
    return statements;
  }

  #take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const [found] = pattern.exec(this.#script) ?? [];
    this.#at += found?.length ?? 0;
    return found;
  }

  #isAtEnd(): boolean {
    return this.#at >= this.#script.length || this.#script[this.#at] === this.#ends.at(-1);
  }

  /** Reads one command that follows the operator `before`, and gives the operator after it. */
  #command(before: string): string {
    const previous = this.#commands.at(-1);
    const flags = { isPiped: before === '|', isCaptured: this.#ends.length > 0, mayFail: false, writesFile: false };
    const command: Command = { words: [], assigns: [], isCondition: false, ...flags };
    let operator: string | undefined;
    if (before === ';;') this.#take(patterns.casePattern);
    while (operator === undefined && !this.#isAtEnd()) {
      if (this.#take(patterns.blank) || this.#readSyntax(command)) continue;
      operator = this.#take(patterns.operator)?.trim();
      if (operator === undefined) this.#addWord(command, this.#word());
      // The patterns of a `case` follow `in` as they follow `;;`.
      if (command.words[0] === 'case' && command.words[2] === 'in') operator = ';;';
    }
    this.#depth += Number(operator === '(') - Number(operator === ')');
    const [program = '', variable = ''] = command.words;
    if (previous && before === '||' && ['true', ':', 'echo'].includes(program)) previous.mayFail = true;
    if (program === 'for') command.assigns.push(variable);
    // A function's own commands were read where it was defined.
    if (this.#functions.has(program)) command.words = [];
    command.isCondition = this.#isCondition;
    if (command.words.length + command.assigns.length > 0 || command.writesFile) this.#commands.push(command);
    return operator ?? '';
  }

  /** Reads what is neither a word nor an operator, if that comes next. */
  #readSyntax(command: Command): boolean {
    const redirection = this.#take(patterns.redirection);
    if (redirection) {
      const target = this.#word();
      if (redirection.startsWith('<')) command.isPiped = true;
      else command.writesFile ||= !/^(\d|\/dev\/(null|std\w+))$/.test(target);
      return true;
    }
    const isFirst = command.words.length === 0;
    const head = isFirst && this.#take(patterns.functionHead);
    if (head) this.#functions.add(head.replace(/^function +|\W*$/g, ''));
    const test = isFirst && this.#take(patterns.doubleBrackets);
    if (test) command.words.push(...test.split(/\s+/));
    const sum = this.#script[this.#at] === '(' && this.#take(patterns.arithmetic);
    if (sum) command.words.push('[[', sum.replace(/(?<![$\w])(?=[A-Za-z_])/g, '$'));
    return Boolean(head || test || sum);
  }

  #addWord({ words, assigns }: Command, word: string): void {
    if (words.length > 0) return void words.push(word);
    this.#depth += Number(openers.has(word)) - Number(closers.has(word));
    if (/^(if|elif|while|until|then|do)$/.test(word)) this.#isCondition = !/^(then|do)$/.test(word);
    const [, variable] = /^(\w+)\+?=/.exec(word) ?? [];
    if (variable) assigns.push(variable);
    else if (!prefixes.has(word) && word !== 'local' && word !== 'export') words.push(word);
  }

  #word(): string {
    const start = this.#at;
    let [word, isQuoted] = ['', false];
    while (isQuoted || !this.#isAtEnd()) {
      if (this.#take(/"/y)) {
        isQuoted = !isQuoted;
        continue;
      }
      const part =
        this.#take(patterns.escape)?.replace(/^\\\n?/, '') ??
        (this.#script[this.#at] === '$' ? this.#take(patterns.arithmetic) : undefined) ??
        this.#substitution() ??
        (isQuoted
          ? this.#take(patterns.quotedPlain)
          : (this.#take(patterns.singleQuoted)?.slice(1, -1) ?? this.#take(patterns.plain)));
      if (part === undefined) break;
      word += part;
    }
    if (isQuoted || this.#at === start) throw new Unreadable();
    return word;
  }

  #substitution(): string | undefined {
    const opening = this.#take(patterns.substitution);
    if (!opening) return undefined;
    if (this.#ends.push(opening === '`' ? '`' : ')') > maxNesting) throw new Unreadable();
    for (let operator = ''; !this.#isAtEnd();) operator = this.#command(operator);
    if (this.#script[this.#at++] !== this.#ends.pop()) throw new Unreadable();
    return '$()';
  }
}
