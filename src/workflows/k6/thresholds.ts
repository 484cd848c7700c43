// The `thresholds` parameter of `k6-http`, and `holds` of `k6-capacity`. Validation and the programs in the pod read it with the same patterns.

/** One threshold of a list. A separator between braces belongs to the tags, whose values may have braces too. */
const listItem = /(?:\{(?:[^{}\n]|\{[^{}\n]*\})*\}|[^\n;,])+/g;

/** `p95<200`, in the names of Petri's metrics. */
const shortThreshold =
  /^(p[0-9]{1,2}(?:\.[0-9]+)?|avg|min|max|rps|requests|error_rate|checks)\s*([<>]=?|[=!]=)\s*([0-9]+(?:\.[0-9]+)?)$/;

/** `http_req_waiting: p(95)<200`, in k6's own words. */
const nativeThreshold =
  /^(\w+(?:\{.*\})?)\s*:\s*((?:avg|min|max|med|count|rate|value|p\([0-9.]+\))\s*(?:[<>]=?|[=!]==?)\s*-?[0-9.]+)$/;

/** The statistic, operator and bound of a threshold. */
const condition = /^\s*([^<>=!]*?)\s*([<>]=?|[=!]==?)\s*(\S+)\s*$/;

/** What is wrong with the parameter `name`. The pod checks the script's own thresholds before the load starts. */
export function thresholdMistakes(parameter: string, name: string): string[] {
  const texts = (parameter.match(listItem) ?? []).map((text) => text.trim()).filter(Boolean);
  if (!texts.length)
    return [
      `${name} lists no threshold. Add one such as "p95<200"${name === 'holds' ? '' : ', or remove the parameter'}`,
    ];
  return texts.flatMap((text) => {
    const [short, native] = [shortThreshold.exec(text), nativeThreshold.exec(text)];
    if (!short && !native) return `"${text}" is not a threshold such as "p95<200" or "http_req_waiting: p(95)<200"`;
    const [, metric = ''] = short ?? native ?? [];
    if (!/^(error_rate|checks|http_req_failed)(\{|$)/.test(metric)) return [];
    const [, , operator = '', bound] = condition.exec(native?.[2] ?? text) ?? [];
    const limit = Number(bound);
    if (metric.includes('{') && operator === '>=' && limit === 0) return [];
    // These shares decide a limit for every share from 0 to 1.
    const outcomes = new Set(
      [0, 0.5, 1, Math.min(1, Math.max(0, limit))].map((share) => holds(share, operator, limit)),
    );
    if (outcomes.size > 1) return [];
    return `the threshold "${text}" can never ${outcomes.has(true) ? 'be breached' : 'hold'}: ${metric} is a share from 0 to 1, so 5% is 0.05`;
  });
}

function holds(value: number, operator: string, bound: number): boolean {
  if (value === bound) return operator.includes('=') && !operator.startsWith('!');
  return operator.startsWith('!') || operator.startsWith(value < bound ? '<' : '>');
}

/** `thresholds.js` in the pod. */
export const thresholdsScript = String.raw`
export function holds(value, operator, bound) {
  if (value === bound) return operator.includes('=') && !operator.startsWith('!');
  return operator.startsWith('!') || operator.startsWith(value < bound ? '<' : '>');
}

export function conditionOf(text) {
  const [, statistic = '', operator = '', bound] = ${condition}.exec(text) ?? [];
  return { statistic: statistic.replace(/^p\((.+)\)/, (_, n) => 'p(' + Number(n) + ')'), operator, bound: Number(bound) };
}

// "max>=0" is how a k6 script asks for the figures of a tag. It sets no limit.
export function asksForFigure(text) {
  const { operator, bound } = conditionOf(text);
  return operator === '>=' && bound === 0;
}

export function isUnbreakableShare(text) {
  const { operator, bound } = conditionOf(text);
  return [0, 0.5, 1, Math.min(1, Math.max(0, bound))].every((share) => holds(share, operator, bound));
}

const shortNames = {
  rps: ['http_reqs', 'rate'],
  requests: ['http_reqs', 'count'],
  error_rate: ['http_req_failed', 'rate'],
  checks: ['checks', 'rate'],
};

// Each threshold of the parameter, as a k6 metric and a condition.
export function parseThresholds(parameter) {
  const texts = (parameter.match(${listItem}) ?? []).map((text) => text.trim()).filter(Boolean);
  if (parameter && !texts.length) throw new Error('thresholds lists no threshold');
  return texts.map((text) => {
    const [short, native] = [${shortThreshold}.exec(text), ${nativeThreshold}.exec(text)];
    if (native) return { metric: native[1], test: native[2] };
    if (!short) throw new Error('"' + text + '" is not a threshold');
    const [metric, statistic] = shortNames[short[1]] ?? ['http_req_duration', short[1].replace(/^p(.+)/, 'p($1)')];
    return { metric, test: statistic + short[2] + short[3], short: true };
  });
}
`;
