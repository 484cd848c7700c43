// Whether a step only waits for an Application, or only deletes things. A step is dropped on these answers, so
// whatever is not understood counts as a test.
import { basename } from 'node:path';
import type { Template } from '../../workflows/template.ts';
import { type Command, type Statement, statementsOf } from './shell.ts';

export type Purpose = 'wait' | 'delete';

/** `rewrite` is absent where the template has no script, only a program's arguments. */
type Body = { statements: Statement[]; rewrite?: (script: string) => void };

const inert = /^(|echo|printf|sleep|seq|date|set|exit|return|break|continue|true|false|:|let|expr|for)$/;
const tests = /^(test|\[|\[\[|case)$/;
const filters = /^(jq|sed|awk|tr|cut|head|tail|wc)$/;
const flagsWithValue = /^(-[nolcp]|--(namespace|output|selector|for|timeout|context|kubeconfig|server|type|patch))$/;
const applicationType = /^(app|apps|applications?)(\.(v1alpha1\.)?argoproj\.io)?(\/|$)/i;
const otherField = /\.spec\b|\.status\.(?!health\b|sync\.status|conditions|operationState\.(phase|message))\w/;
const mentionsApplication =
  /\bargocd\s+app\b|\bapplications?\.argoproj|argoproj\.io\/\S*\/applications|\.status\.health\.status/;

function commandOf(words: string[]): Command {
  const flags = { isCondition: false, isPiped: false, isCaptured: false, mayFail: false, writesFile: false };
  return { words, assigns: [], ...flags };
}

function bodyOf({ script, container, resource }: Template): Body | undefined {
  if (resource) {
    const [, kind] = /^\s*kind: *["']?(\w+)/m.exec(resource.manifest ?? '') ?? [];
    const words = ['kubectl', resource.action, ...[kind ?? [], resource.flags ?? []].flat().map(String)];
    const condition = typeof resource.successCondition === 'string' ? resource.successCondition : '';
    const text = condition.replace(/\b(status|spec)\./g, '.$&');
    return { statements: [{ text, commands: [commandOf(words)] }] };
  }
  const holder = script ?? container;
  if (!holder) return undefined;
  const entrypoint = /kubectl/.test(String(holder.image)) ? 'kubectl' : 'unknown';
  const words = [holder.command ?? entrypoint, holder.args ?? []].flat().map(String);
  const isShell = /^(ba|a|da)?sh$/.test(basename(words[0] ?? ''));
  const isInline = isShell && words.some((word) => /^-[a-z]*c[a-z]*$/.test(word));
  if (!script && !isShell) return { statements: [{ text: words.join(' '), commands: [commandOf(words)] }] };
  const isPlain = words.slice(1, script ? undefined : -1).every((word) => /^(-[a-z]+|pipefail)$/.test(word));
  if (!isShell || !isPlain || isInline === Boolean(script)) return undefined;
  const statements = statementsOf(String(script ? script.source : words.at(-1)));
  const rewrite = (text: string): void => {
    const list = [holder.args, holder.command].find((each) => Array.isArray(each) && each.length > 0);
    if (script) script.source = text;
    else if (Array.isArray(list)) list.splice(-1, 1, text);
  };
  return statements && { statements, rewrite };
}

/** The program and its arguments that are not flags, as in `kubectl get application web`. */
function operandsOf({ words }: Command): string[] {
  const operands = words.filter((word, index) => !word.startsWith('-') && !flagsWithValue.test(words[index - 1] ?? ''));
  const [program = '', ...rest] = operands[0] === 'timeout' ? operands.slice(2) : operands;
  return [basename(program), ...rest];
}

function usesApplication(command: Command): boolean {
  const [program, verb, type = ''] = operandsOf(command);
  return program === 'argocd' ? verb === 'app' : program === 'kubectl' && applicationType.test(type);
}

function readsApplication(command: Command): boolean {
  const [program = '', ...rest] = operandsOf(command);
  if (/^(curl|wget)$/.test(program))
    return (
      rest.some((word) => /argocd[^/]*\/api\/v1\/applications\/|argoproj\.io\/.*\/applications\/./.test(word)) &&
      !command.words.some((word) => /^(-X|-d$|--(request|data|post|method))/.test(word))
    );
  return usesApplication(command) && /^(get|wait|describe)$/.test(rest[program === 'argocd' ? 1 : 0] ?? '');
}

function deletes(command: Command): boolean {
  const [program = '', ...rest] = operandsOf(command);
  if (program === 'kubectl') return rest[0] === 'delete';
  const isRemoval = rest.slice(0, 3).some((word) => /^(delete|uninstall|rm)$/.test(word));
  return isRemoval && /^(argocd|kind|helm|vcluster|gcloud|az)$/.test(program);
}

/** What goes along with deleting: signing in, taking finalizers off, and waiting for the object to go. */
function servesDeletion(command: Command): boolean {
  const [program = '', verb = ''] = operandsOf(command);
  if (/^(gcloud|az)$/.test(program)) return /^(auth|login|config|account)$/.test(verb);
  if (program === 'grep') return command.isPiped && (command.isCondition || command.isCaptured);
  if (program !== 'kubectl') return false;
  if (verb === 'get') return command.isCondition || command.isCaptured;
  return verb === 'patch' ? usesApplication(command) : /--for[= ]delete\b/.test(command.words.join(' '));
}

/** What goes along with waiting. `assigned` are the script's own variables: a test of any other value is a test. */
function servesWait(command: Command, assigned: Set<string>): boolean {
  const { words, isPiped } = command;
  const [program = ''] = operandsOf(command);
  if (program === 'grep') return isPiped && /health|synced|succeeded/i.test(words.join(' '));
  const isOwnValue = (word: string): boolean =>
    word.includes('$()') || [...word.matchAll(/\$\{?(\w+)/g)].some(([, name = '']) => assigned.has(name));
  return tests.test(program) && words.some(isOwnValue) && !words.some((word) => /^-[defrswx]$/.test(word));
}

/** Whether the statements do the one thing, if they do anything at all. */
function doNothingBut(purpose: Purpose, statements: Statement[]): boolean {
  const commands = statements.flatMap((each) => each.commands);
  const text = statements.map((each) => each.text).join('');
  const assigned = new Set(commands.flatMap(({ assigns }) => assigns));
  const canFail = commands.some(({ words }) => /^(false|exit (?!0$))/.test(words.join(' ')));
  // A wait for another field, or for a state other than health, is a test of the Application.
  const wantsOther = otherField.test(text) || (/degraded|suspended|outofsync/i.test(text) && !/Healthy/.test(text));
  if (purpose === 'wait' ? wantsOther : canFail) return false;
  return commands.every((command) => {
    const [program = '', verb = ''] = operandsOf(command);
    if (command.writesFile) return false;
    if (inert.test(program) || (program === 'argocd' && verb === 'login')) return true;
    if (filters.test(program)) return command.isPiped;
    if (tests.test(program) && command.isCondition && !canFail) return true;
    if (program === 'kubectl' && /^(get|describe|logs)$/.test(verb) && command.mayFail && !command.isCaptured)
      return true;
    return purpose === 'wait'
      ? readsApplication(command) || servesWait(command, assigned)
      : deletes(command) || servesDeletion(command);
  });
}

function serve(purpose: Purpose, statements: Statement[]): boolean {
  const isMain = purpose === 'wait' ? readsApplication : deletes;
  return statements.some(({ commands }) => commands.some(isMain)) && doNothingBut(purpose, statements);
}

/** Of a template that runs a pod. */
export function onlyServes(purpose: Purpose, template: Template): boolean {
  const body = bodyOf(template);
  return !template.sidecars && !template.initContainers && body !== undefined && serve(purpose, body.statements);
}

/** Whether it deletes a pod or its owner, as a test of recovery does. */
export function deletesPods(template: Template): boolean {
  const commands = bodyOf(template)?.statements.flatMap((each) => each.commands) ?? [];
  const type = /^(po|pods?|deploy\w*|sts|statefulsets?|rs|replicasets?|nodes?)\b/i;
  return commands.some((command) => deletes(command) && type.test(operandsOf(command)[2] ?? ''));
}

/** Takes the waits off the start of the template's script, or the deletions off its end. False if there are none. */
export function trimScript(purpose: Purpose, template: Template): boolean {
  const { statements = [], rewrite } = bodyOf(template) ?? {};
  const dropped = new Set<Statement>();
  for (const statement of purpose === 'wait' ? statements : statements.toReversed()) {
    // An `exit 0` in a loop that polls skips what follows the loop.
    const skipsRest = statement.commands.some(({ words }) => /^exit( 0)?$/.test(words.join(' ')));
    if (skipsRest || /\(\)\s*\{/.test(statement.text) || !doNothingBut(purpose, [statement])) break;
    if (serve(purpose, [statement])) dropped.add(statement);
  }
  const kept = statements.filter((each) => !dropped.has(each));
  const text = kept.map((each) => each.text).join('');
  const assignedIn = (all: Statement[]): string[] =>
    all.flatMap(({ commands }) => commands.flatMap(({ assigns }) => assigns));
  const stillSet = new Set(assignedIn(kept));
  const lost = new Set(assignedIn([...dropped]).filter((name) => !stillSet.has(name)));
  const isBroken = /&&\s*$/.test(text) || [...text.matchAll(/\$\{?(\w+)/g)].some(([, name = '']) => lost.has(name));
  if (!rewrite || dropped.size === 0 || isBroken || !kept.some(({ commands }) => commands.length > 0)) return false;
  rewrite(text);
  return true;
}

/** `needs` where the step cannot work without the hub's Applications, and `may` where that is not certain. */
export function applicationUse(template: Template): 'needs' | 'may' | undefined {
  const text = JSON.stringify({ ...template, steps: undefined, dag: undefined });
  const commands = bodyOf(template)?.statements.flatMap((each) => each.commands);
  const uses = commands?.filter(usesApplication) ?? [];
  const hasOwnAccess = /kubeconfig|--server|argocd_server|argocd login/i.test(text);
  if (!hasOwnAccess && uses.some(({ mayFail, isCaptured }) => !mayFail || isCaptured)) return 'needs';
  return uses.length > 0 || mentionsApplication.test(text) ? 'may' : undefined;
}
