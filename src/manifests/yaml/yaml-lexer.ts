// The `yaml` library reads YAML 1.2, and kubectl reads YAML 1.1. The two differ within quotes and brackets, so this
// file adjusts the library's lexer there. The library has no option for that: test/server/manifests.test.ts compares
// the result with kubectl's, and shows when a new version of the library changes these members.
import { CST, Lexer } from 'yaml';

type Step<Result> = () => Generator<string, Result>;

type LexerMembers = {
  buffer: string;
  pos: number;
  flowLevel: number;
  /** How far a line must be indented to continue the current value. */
  indentNext: number;
  /** How far the current line is indented. */
  indentValue: number;
  parseFlowCollection: Step<string | null>;
  parseQuotedScalar: Step<string | null>;
  parsePlainScalar: Step<string | null>;
  charAt: (ahead: number) => string | undefined;
};

/** The lexemes of a text, as kubectl would split it. */
export function lexemesOf(text: string): Generator<string, void> {
  const lexer = new Lexer();
  const members = lexer as unknown as LexerMembers;
  ignoreIndentation(members, 'parseFlowCollection');
  ignoreIndentation(members, 'parseQuotedScalar');
  readBareDashes(members);
  keepTrailingColons(members);
  return lexer.lex(text);
}

/** Quoted text and bracketed collections go on until they are closed, however their lines are indented. */
function ignoreIndentation(lexer: LexerMembers, method: 'parseFlowCollection' | 'parseQuotedScalar'): void {
  const original = lexer[method].bind(lexer);
  lexer[method] = function* () {
    const { indentNext, indentValue } = lexer;
    lexer.indentNext = 0;
    const next = yield* original();
    lexer.indentNext = indentNext;
    lexer.indentValue = indentValue;
    return next;
  };
}

/** In `[k6, run, -]` the dash is text. */
function readBareDashes(lexer: LexerMembers): void {
  // The library looks one character ahead to tell a list's dash from the start of text, so it is shown a letter.
  lexer.charAt = (ahead) => {
    const character = lexer.buffer[lexer.pos + ahead];
    const followsDash = ahead === 1 && lexer.flowLevel > 0 && lexer.buffer[lexer.pos] === '-';
    return followsDash && character && ',]}'.includes(character) ? 'a' : character;
  };
}

/** In `[echo, Done:]` the colon is part of the text, since no space follows it. */
function keepTrailingColons(lexer: LexerMembers): void {
  const original = lexer.parsePlainScalar.bind(lexer);
  const colon = /[ \t\n]*:(?=[,\]}])/y;
  lexer.parsePlainScalar = function* () {
    if (!lexer.flowLevel) return yield* original();
    const start = lexer.pos;
    // The library's own step finds the end of the text. Its lexemes are replaced by those below.
    Array.from(original());
    colon.lastIndex = lexer.pos;
    if (lexer.pos > start && colon.test(lexer.buffer)) lexer.pos = colon.lastIndex;
    yield CST.SCALAR;
    yield lexer.buffer.slice(start, lexer.pos);
    return 'flow';
  };
}
