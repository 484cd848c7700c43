// A chart's parameters and values, written so that neither Argo CD nor Helm changes the text on its way.
import type { Source } from '../api/component.ts';
import { sortedJson } from './ordering.ts';
import { fillText, looksTyped, mapStrings, piecesOf, soleName, type Value, type Values } from './placeholders.ts';

type Helm = NonNullable<Source['helm']>;

export type HelmParameter = { name: string; value?: string; forceString?: true };

export type ArgoHelm = {
  releaseName: string;
  parameters?: HelmParameter[];
  valueFiles?: string[];
  values?: string;
  valuesObject?: Record<string, unknown>;
  skipCrds?: true;
};

export type HelmInput = {
  /** For placeholders. */
  values: Values;
  /** What goes to the chart under its own name. */
  passed: { name: string; value: Value; isDefault: boolean }[];
};

/** Argo CD expands `$NAME`, and Helm reads backslashes, commas and a leading brace. */
function escapeValue(text: string): string {
  return text.replace(/[\\,]|^\{/g, '\\$&').replace(/\$/g, '$$$$');
}

/** Keeps Argo CD's build variables and `$$`, which a Component's author means as Argo CD does. */
export function escapeDollars(text: string): string {
  return text.replace(/\$\$|\$(?!\{?ARGOCD_)/g, '$$$$');
}

function parameterOf(name: string, value: string, forceString: boolean): HelmParameter {
  return { name, ...(value && { value }), ...(forceString && { forceString }) };
}

/** Text stays text, except `false` with no declared type: a chart would take that text for true. */
function isText({ text, type }: Value): boolean {
  return type === undefined ? text !== 'false' : type === 'string';
}

function ownParameter(
  { name, value, forceString }: NonNullable<Helm['parameters']>[number],
  values: Values,
): HelmParameter {
  const pieces = piecesOf(value);
  const text = pieces
    .map((piece) => ('name' in piece ? escapeValue(values.get(piece.name)?.text ?? '') : escapeDollars(piece.literal)))
    .join('');
  const sole = values.get(soleName(value) ?? '');
  return parameterOf(name, text, forceString ?? (sole ? isText(sole) : pieces.some((piece) => 'name' in piece)));
}

function parametersOf(helm: Helm, { values, passed }: HelmInput): HelmParameter[] {
  const parameters = new Map((helm.parameters ?? []).map((each) => [each.name, ownParameter(each, values)]));
  for (const { name, value, isDefault } of passed) {
    const own = parameters.get(name);
    if (own && isDefault) continue;
    // A value that the Component sets to a number or boolean has that type.
    const typedByOwn = own && !value.type && !own.forceString && looksTyped(own.value ?? '') && looksTyped(value.text);
    const forceString = own?.forceString && !value.type ? true : !typedByOwn && isText(value);
    parameters.set(name, parameterOf(name, escapeValue(value.text), forceString));
  }
  return [...parameters.values()];
}

function inlineValues(inline: Helm['values'] = {}, values: Values): Pick<ArgoHelm, 'values' | 'valuesObject'> {
  if (!Object.keys(inline).length) return {};
  const filled = mapStrings(inline, (text) => {
    const sole = values.get(soleName(text) ?? '');
    return sole && !isText(sole) ? JSON.parse(sole.text) : fillText(text, values);
  }) as Record<string, unknown>;
  // A null removes one of the chart's defaults, but would not survive the merge patches that Argo CD writes.
  const json = sortedJson(filled);
  return /[:,[]null[,}\]]/.test(json) ? { values: json } : { valuesObject: filled };
}

export function helmOf(helm: Helm, releaseName: string, valueFiles: string[], input: HelmInput): ArgoHelm {
  const parameters = parametersOf(helm, input);
  return {
    releaseName,
    ...(parameters.length > 0 && { parameters }),
    ...(valueFiles.length > 0 && { valueFiles }),
    ...inlineValues(helm.values, input.values),
    ...(helm.skipCrds && { skipCrds: true }),
  };
}
