// The files that one module of a k6 test names, read from its syntax. The module is never run.
import { parse } from '@babel/parser';
import type * as t from '@babel/types';
import { type Place, ManifestError } from '../../system/diagnostics.ts';

/** Stands in a path for a part that the script computes. */
export const computed = '\0';

export type Reference = {
  kind: 'module' | 'data' | 'proto';
  /** The paths that the expression can give. */
  paths: string[];
  place: Place;
  /** Under a condition or in a `try`, so the test may run without the file. */
  optional: boolean;
  /** k6 starts some paths from the folder of the module that is loading, or of the test's first module. */
  fromOtherModules: boolean;
  /** For a `.proto` file, the folders to look in. */
  importPaths?: string[];
};

export type ModuleSyntax = {
  references: Reference[];
  /** Every short string in the module: any of them may be part of a computed path. */
  strings: string[];
  /** Those that are passed straight to a function. */
  passed: string[];
};

type Visit = { node: t.Node; parent?: t.Node; optional: boolean; inFunction: boolean };

const maxPaths = 64;
const guards = /^(IfStatement|TryStatement|ConditionalExpression|LogicalExpression|SwitchCase)$/;
const functions = /Function|Method/;
const types =
  /^TS(TypeAnnotation|TypeParameter\w+|InterfaceDeclaration|TypeAliasDeclaration|\w+Type|TypeReference|ExpressionWithTypeArguments)$/;

export function moduleSyntax(file: string, text: string): ModuleSyntax {
  const isTypeScript = file.endsWith('.ts');
  const program = parsed(file, text, isTypeScript);
  const visits = visitsOf(program);
  const { constants, declared, used } = bindingsOf(visits);
  const fileSystem = program.body.flatMap((node) =>
    node.type === 'ImportDeclaration' && /^k6\/(experimental\/)?fs$/.test(node.source.value) ? node.specifiers : [],
  );
  const isFileSystem = (name: string, member?: string): boolean =>
    fileSystem.some(
      (each) =>
        each.local.name === name && (each.type === 'ImportSpecifier' ? nameOf(each.imported) : member) === 'open',
    ) ||
    (member === 'open' && isRequireOf(constants.get(name), /^k6\/(experimental\/)?fs$/));
  const pathsOf = (node: t.Node | undefined | null): string[] => textsOf(node, constants, { left: 500 });

  function referencesOf({ node, optional, inFunction }: Visit): Reference[] {
    const place = { file, line: node.loc?.start.line, column: (node.loc?.start.column ?? 0) + 1 };
    const base = { place, optional, fromOtherModules: false };
    if ('source' in node && node.source?.type === 'StringLiteral')
      return isTypeScript && isOnlyTypes(node, used) ? [] : [{ ...base, kind: 'module', paths: [node.source.value] }];
    if (node.type === 'TSExternalModuleReference') return [{ ...base, kind: 'module', paths: [node.expression.value] }];
    if (node.type !== 'CallExpression') return [];
    const {
      callee,
      arguments: [first, ...rest],
    } = node;
    const name = nameOf(callee);
    const [object = '', member] =
      callee.type === 'MemberExpression' ? [callee.object, callee.property].map(nameOf) : [];
    // A bundler gives its modules a `require` of its own, whose paths need not be files.
    if (name === 'require')
      return [{ ...base, kind: 'module', paths: pathsOf(first), optional: optional || declared.has(name) }];
    const data = { ...base, kind: 'data', fromOtherModules: true } as const;
    if (isFileSystem(name ?? object, member) || member === 'loadProtoset') return [{ ...data, paths: pathsOf(first) }];
    if (name === 'open' || (member === 'open' && /^global(This)?$/.test(object))) {
      const fromOtherModules = inFunction || program.sourceType === 'script';
      return [{ ...data, paths: pathsOf(first), fromOtherModules, optional: optional || declared.has('open') }];
    }
    if (member !== 'load') return [];
    const list = first?.type === 'Identifier' ? constants.get(first.name) : first;
    const importPaths = list?.type === 'ArrayExpression' ? list.elements.flatMap(pathsOf) : [];
    const protos = rest.map(pathsOf).filter((paths) => paths.some((path) => path.endsWith('.proto')));
    return protos.map((paths) => ({ ...data, kind: 'proto', paths, importPaths }));
  }

  const strings = visits.flatMap(({ node, parent }) => {
    const value = node.type === 'StringLiteral' ? node.value : node.type === 'TemplateElement' ? node.value.cooked : '';
    const passed = parent?.type === 'CallExpression' && parent.callee.type === 'Identifier';
    return value && value.length < 256 ? { value, passed } : [];
  });
  return {
    references: visits.flatMap(referencesOf),
    strings: strings.map(({ value }) => value),
    passed: strings.flatMap(({ value, passed }) => (passed ? value : [])),
  };
}

function parsed(file: string, text: string, isTypeScript: boolean): t.Program {
  try {
    // k6 has the last word on mistakes that the parser can read past.
    return parse(text, {
      sourceType: 'unambiguous',
      errorRecovery: true,
      attachComment: false,
      plugins: isTypeScript ? ['typescript', 'decorators-legacy'] : [],
    }).program;
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number; column: number } };
    const place = { file, line: loc?.line, column: loc && loc.column + 1 };
    throw new ManifestError(place, `the script does not parse: ${message.replace(/ \(\d+:\d+\)$/, '')}`);
  }
}

/** Every node but those of TypeScript's types. Without recursion, as a bundle's expressions can be very deep. */
function visitsOf(program: t.Program): Visit[] {
  const visits: Visit[] = [{ node: program, optional: false, inFunction: false }];
  for (const { node: parent, ...state } of visits) {
    const optional = state.optional || guards.test(parent.type);
    const inFunction = state.inFunction || functions.test(parent.type);
    for (const node of Object.values(parent).flat().filter(isNode))
      if (!types.test(node.type)) visits.push({ node, parent, optional, inFunction });
  }
  return visits;
}

function isNode(value: unknown): value is t.Node {
  return typeof value === 'object' && value !== null && 'type' in value && 'start' in value;
}

/** `constants` has the value of each name that the module gives exactly one value. Scopes are not told apart. */
function bindingsOf(visits: Visit[]): { constants: Map<string, t.Node>; declared: Set<string>; used: Set<string> } {
  const values = new Map<string, t.Node | undefined | null>();
  const used = new Set<string>();
  const bind = (target: t.Node | undefined | null, value?: t.Node | null): void => {
    if (target?.type === 'Identifier') values.set(target.name, values.has(target.name) ? undefined : value);
  };
  for (const { node, parent } of visits) {
    if (node.type === 'VariableDeclarator') bind(node.id, node.init);
    if (node.type === 'FunctionDeclaration') bind(node.id);
    if (node.type === 'AssignmentExpression' || node.type === 'AssignmentPattern') bind(node.left);
    if (node.type === 'UpdateExpression') bind(node.argument);
    if ('params' in node) for (const each of node.params) bind(each);
    if (node.type === 'Identifier' && !parent?.type.startsWith('Import')) used.add(node.name);
  }
  const constants = new Map([...values].flatMap(([name, value]) => (value ? [[name, value] as const] : [])));
  return { constants, declared: new Set(values.keys()), used };
}

/** k6 removes a TypeScript import of which no value is used, and never looks for its file. */
function isOnlyTypes(node: t.Node, used: Set<string>): boolean {
  if ('exportKind' in node && node.exportKind === 'type') return true;
  if (node.type !== 'ImportDeclaration') return false;
  const isUnused = node.specifiers.length > 0 && !node.specifiers.some(({ local }) => used.has(local.name));
  return node.importKind === 'type' || isUnused;
}

function nameOf(node: t.Node): string | undefined {
  return node.type === 'Identifier' ? node.name : undefined;
}

function isRequireOf(node: t.Node | undefined, module: RegExp): boolean {
  const [first] = node?.type === 'CallExpression' && nameOf(node.callee) === 'require' ? node.arguments : [];
  return first?.type === 'StringLiteral' && module.test(first.value);
}

/** `budget` bounds the work on constants that are built from each other. */
function textsOf(node: t.Node | undefined | null, constants: Map<string, t.Node>, budget: { left: number }): string[] {
  if (!node || budget.left-- < 0) return [computed];
  const of = (inner: t.Node | undefined): string[] => textsOf(inner, constants, budget);
  const joined = (parts: string[][]): string[] =>
    parts.reduce((heads, tails) =>
      heads.flatMap((head) => (heads.length * tails.length > maxPaths ? [computed] : tails).map((tail) => head + tail)),
    );
  switch (node.type) {
    case 'StringLiteral':
      return [node.value];
    case 'TemplateLiteral':
      return joined(
        node.quasis.flatMap(({ value }, index) => [
          [value.cooked ?? ''],
          ...node.expressions.slice(index, index + 1).map(of),
        ]),
      );
    case 'BinaryExpression':
      return node.operator === '+' ? joined([of(node.left), of(node.right)]) : [computed];
    case 'LogicalExpression':
      return [...of(node.left), ...of(node.right)];
    case 'ConditionalExpression':
      return [...of(node.consequent), ...of(node.alternate)];
    case 'Identifier':
      return of(constants.get(node.name));
    case 'TSAsExpression':
    case 'TSNonNullExpression':
      return of(node.expression);
    case 'CallExpression':
      // `import.meta.resolve(path)`
      return node.callee.type === 'MemberExpression' && node.callee.object.type === 'MetaProperty'
        ? of(node.arguments[0])
        : [computed];
    default:
      return [computed];
  }
}
