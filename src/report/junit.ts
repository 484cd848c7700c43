// JUnit XML. What is undecided is an <error>, never <skipped>, because CI systems count a skipped test as no failure.
import type { ComparisonReport } from '../analysis/result.ts';
import type { Revision } from '../api/revision.ts';
import type { Result } from '../results/format.ts';
import { answerOf, changeSentence, changeTones, checkText, outcomeOf } from './comparison-facts.ts';
import { type Markup, xml } from './markup.ts';
import {
  causeOf,
  cleanupOf,
  criteriaOf,
  durationOf,
  noteLine,
  notesOf,
  type Receipt,
  type Tone,
  verdictOf,
} from './run-facts.ts';

type Case = { name: string; tone: Tone; type: string; message: string; details?: string[]; ms?: number };
type Suite = { name: string; createdAt: string; ms?: number; cases: Case[]; properties: [string, string | number][] };

function elementOf({ tone, type }: Case): 'failure' | 'error' | undefined {
  if (tone === 'unsure' || type === 'error') return 'error';
  return tone === 'bad' ? 'failure' : undefined;
}

function seconds(ms = 0): string {
  return (ms > 0 ? ms / 1000 : 0).toFixed(3);
}

function testcase(suite: string, each: Case): Markup {
  const element = elementOf(each);
  const text = [each.message, ...(each.details ?? [])].join('\n');
  const body = element
    ? xml`<${element} type="${each.type}" message="${each.message}">${text}</${element}>`
    : xml`<system-out>${text}</system-out>`;
  return xml`
    <testcase classname="${suite}" name="${each.name}" time="${seconds(each.ms)}">
      ${body}
    </testcase>`;
}

function document({ name, createdAt, ms, cases, properties }: Suite): string {
  const count = (element: string): number => cases.filter((each) => elementOf(each) === element).length;
  const totals = xml`tests="${cases.length}" failures="${count('failure')}" errors="${count('error')}" time="${seconds(ms)}"`;
  const listed = properties.map(([key, value]) => xml`\n      <property name="${key}" value="${value}"/>`);
  return xml`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="petri" ${totals}>
  <testsuite name="${name}" ${totals} skipped="0" timestamp="${createdAt.slice(0, 19)}">
    <properties>${listed}
    </properties>${cases.map((each) => testcase(name, each))}
  </testsuite>
</testsuites>
`.source;
}

/** Only leftovers fail it. Clusters held on purpose, or still going, give no case at all. */
function cleanupCases(receipt: Receipt | undefined): Case[] {
  const { tone, word, detail } = cleanupOf(receipt);
  return tone === 'unsure' ? [] : [{ name: 'cleanup', tone, type: 'leftovers', message: `${word}. ${detail}` }];
}

export function runJunit(result: Result): string {
  const ms = durationOf(result);
  const verdict: Case = {
    name: 'verdict',
    tone: verdictOf(result).tone,
    type: result.verdict ?? 'inconclusive',
    message: causeOf(result),
    details: notesOf(result).map(noteLine),
    ms,
  };
  const criteria = criteriaOf(result).map(({ rule, tone, word, actual }) => ({
    name: rule,
    tone,
    type: tone === 'unsure' ? 'inconclusive' : 'failed',
    message: `${word}: the value is ${actual}`,
  }));
  return document({
    name: `${result.namespace}.${result.name}`,
    createdAt: result.createdAt,
    ms,
    cases: [verdict, ...criteria, ...cleanupCases(result.cleanup)],
    properties: [
      ['uid', result.uid],
      ...revisionProperties(result.revision),
      ...Object.entries(result.metrics).map(([name, value]): [string, number] => [`metric.${name}`, value]),
    ],
  });
}

export function comparisonJunit(result: ComparisonReport): string {
  const ms = Date.parse(result.endedAt ?? '') - Date.parse(result.createdAt);
  const trials: Case = {
    name: 'trials',
    tone: verdictOf(result).tone,
    type: result.verdict,
    message: result.message ?? answerOf(result).word,
    details: result.trials
      .filter(({ outcome }) => outcome !== 'passed')
      .map((trial) => `Trial ${trial.number} of ${trial.variant}: ${trial.message ?? outcomeOf(trial).word}`),
    ms,
  };
  // A gate says which changes matter, so it takes the place of the verdicts.
  const checks = result.gate?.checks.map((check) => ({
    name: `${check.variant}: fail if ${check.rule}`,
    tone: verdictOf(check).tone,
    type: check.verdict,
    message: checkText(check),
    details: result.comparisons
      .filter(({ metric, variant }) => metric === check.metric && variant === check.variant)
      .map((change) => changeSentence(result, change)),
  }));
  const changes = result.comparisons.map((change) => ({
    name: `${change.variant} against ${result.baseline}: ${change.metric}`,
    tone: changeTones[change.verdict],
    type: change.verdict,
    message: `${change.verdict}: ${changeSentence(result, change)}`,
    details: change.note ? [change.note] : [],
  }));
  return document({
    name: `${result.namespace}.${result.name}`,
    createdAt: result.createdAt,
    ms,
    cases: [trials, ...(checks?.length ? checks : changes), ...cleanupCases(result.receipt)],
    properties: [['uid', result.uid], ...revisionProperties(result.revision)],
  });
}

function revisionProperties({ commit, branch, dirty, against, images = [] }: Revision = {}): [string, string][] {
  return [
    ...Object.entries({ commit, branch, dirty, against: against?.commit }).flatMap(
      ([name, value]): [string, string][] => (value === undefined ? [] : [[`revision.${name}`, String(value)]]),
    ),
    ...images.map(({ name, digest }): [string, string] => [`image.${name}`, digest]),
  ];
}
