// The page's one style sheet. Its policy forbids `style` attributes, so whatever varies is a class or SVG geometry.

/** Series take these in turn, and differ in dash or shape as well. */
export const seriesColours = 6;

/** Steps are indented this far at most, which leaves room for their names. */
export const deepestIndent = 8;

const light = `
  --page: #fff; --panel: #f6f7f9; --ink: #1a1f29; --soft: #596273; --rule: #dfe3e9; --link: #1f5fc4;
  --good: #16753c; --bad: #c0262d; --unsure: #8f5e00; --same: #44608c;
  --s0: #5d6b82; --s1: #2569d6; --s2: #c2570c; --s3: #0b8478; --s4: #9445c4; --s5: #c23a7d;`;

const dark = `
  --page: #11141a; --panel: #191d25; --ink: #e7eaf0; --soft: #9ba5b6; --rule: #2c323e; --link: #82b1ff;
  --good: #56cd82; --bad: #ff8283; --unsure: #e8b64a; --same: #9db6e0;
  --s0: #a2aec2; --s1: #6aa5ff; --s2: #f59a55; --s3: #3fcdbd; --s4: #c792f0; --s5: #f383b8;`;

const times = (count: number, rule: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => rule(index)).join('\n');

const base = `
:root { ${light} --mono: ui-monospace, SFMono-Regular, Menlo, Consolas, monospace; }
@media screen and (prefers-color-scheme: dark) { :root { ${dark} } }
* { box-sizing: border-box; }
body { max-width: 66rem; margin: 0 auto; padding: 1.5rem 2rem 3rem; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, -apple-system, 'Segoe UI', sans-serif; overflow-wrap: anywhere; }
h1, h2, h3, p, ul, dl, dd, figure, pre { margin: 0; }
h1 { margin-top: 1.5rem; font-size: 1.75rem; line-height: 1.2; letter-spacing: -.02em; }
h2 { font-size: 1.15rem; letter-spacing: -.01em; }
h3 { margin: 1.5rem 0 .4rem; font-size: 1rem; }
b, h1, h2, h3 { font-weight: 600; }
a { color: var(--link); text-underline-offset: .15em; }
code, pre { font: .8rem/1.55 var(--mono); }
section { margin-top: 2.25rem; }
section > h2 { margin-bottom: .5rem; }
footer { margin-top: 3rem; padding-top: 1rem; border-top: 1px solid var(--rule); }
footer, .note, .aside, .facts, nav, .legend { color: var(--soft); font-size: .85rem; }
.note { max-width: 52rem; margin: -.2rem 0 .75rem; }
.scroll + .note, details > .note { margin: .6rem 0; }
.aside { display: block; font-weight: 400; }
.good { --tone: var(--good); } .bad { --tone: var(--bad); }
.unsure { --tone: var(--unsure); } .same { --tone: var(--same); }
${times(seriesColours, (index) => `.s${index} { color: var(--s${index}); }`)}
${times(deepestIndent + 1, (index) => `.d${index} { padding-left: ${index * 0.7}rem; }`)}`;

const header = `
.top, nav, .facts, .legend { display: flex; flex-wrap: wrap; gap: .15rem 1.1rem; align-items: baseline; }
.top { justify-content: space-between; }
.brand { color: var(--soft); } .brand b { color: var(--ink); }
nav a { color: inherit; text-decoration: none; } nav a:hover { color: var(--link); text-decoration: underline; }
.description { max-width: 52rem; margin-top: .4rem; white-space: pre-line; }
.facts, .legend { margin-top: .4rem; padding: 0; list-style: none; }
.verdict { display: grid; grid-template-columns: auto minmax(0, 1fr); gap: .9rem; margin-top: 1.25rem;
  padding: 1.1rem 1.25rem; border-radius: 10px; border: 1px solid color-mix(in srgb, var(--tone) 35%, var(--page));
  background: color-mix(in srgb, var(--tone) 7%, var(--page)); }
.verdict > .sign { width: 2rem; height: 2rem; }
.verdict h2 { color: var(--tone); font-size: 1.45rem; line-height: 2rem; }
.cause { font-size: 1.05rem; white-space: pre-line; }
.verdict dl { margin-top: .8rem; padding-top: .7rem; border-top: 1px solid color-mix(in srgb, var(--tone) 22%, var(--page)); }
.sign { width: 1em; height: 1em; overflow: visible; }
.sign circle { fill: var(--tone); }
.sign path { fill: none; stroke: var(--page); stroke-width: 1.7; stroke-linecap: round; stroke-linejoin: round; }
.badge { color: var(--tone); font-weight: 600; white-space: nowrap; }
.badge .sign, .label .sign { margin-right: .4em; vertical-align: -.14em; }`;

const data = `
.scroll { overflow-x: auto; }
.scroll + .scroll { margin-top: 1rem; }
.criteria td:first-child { width: 8.5rem; }
.trials td:first-child { white-space: nowrap; }
.trials .badge + .aside { min-width: 12rem; }
table { width: 100%; border-collapse: collapse; font-size: .92rem; overflow-wrap: break-word; }
th, td { padding: .45rem 1rem .45rem 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: baseline; }
th { color: var(--soft); font-size: .8rem; font-weight: 500; white-space: nowrap; }
th:last-child, td:last-child { padding-right: 0; }
td code { display: inline-block; baseline-source: first; min-width: 5rem; overflow-wrap: anywhere; }
.figure { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.figure + td:not(.figure), .figure + th:not(.figure) { padding-left: 1rem; }
dl { display: grid; grid-template-columns: 7.5rem minmax(0, 1fr); gap: .3rem 1rem; font-size: .92rem; align-items: baseline; }
dt { color: var(--soft); }
dd > div + div { margin-top: .25rem; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(8rem, 1fr)); gap: .75rem; margin-bottom: 1.25rem; }
.tiles > div { padding: .7rem .9rem; border-radius: 8px; background: var(--panel); }
.tiles b { font-size: 1.45rem; letter-spacing: -.02em; }
details { margin-top: .5rem; border: 1px solid var(--rule); border-radius: 8px; }
dl + details, .charts + details, .scroll + details { margin-top: 1.25rem; }
summary { padding: .5rem .9rem; cursor: pointer; font-size: .92rem; }
summary .aside { display: inline; margin-left: .5rem; }
summary .badge { margin-left: .5rem; }
details > .scroll, details > .note { padding: 0 .9rem; }
details tr:last-child td { border-bottom: 0; }
pre { max-height: 32rem; overflow: auto; padding: .75rem .9rem; background: var(--panel); border-radius: 0 0 8px 8px;
  white-space: pre-wrap; }
/* Reversed, so that a log opens at its end, where the error is. */
.log { display: flex; flex-direction: column-reverse; max-height: 32rem; overflow: auto; }
.log pre { flex: none; max-height: none; }`;

const charts = `
.charts { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 1.25rem 2rem; }
figure:only-child:has(.bars) { grid-column: 1 / -1; }
figcaption { margin-bottom: .25rem; font-size: .92rem; font-weight: 600; }
figcaption .aside, .label .aside { display: inline; margin-left: .4rem; }
.plot { display: block; width: 100%; height: auto; overflow: visible; color: var(--soft); font: inherit; font-size: 12px; }
.legend { margin: .25rem 0 .5rem; }
section > .legend { margin-bottom: 1rem; }
.legend svg { width: 1.5rem; height: .75rem; margin-right: .3rem; vertical-align: -.05rem; overflow: visible; }
.bars { display: grid; grid-template-columns: fit-content(32%) minmax(0, 1fr) auto; column-gap: 1rem; font-size: .88rem; }
.bars > * { align-content: center; min-height: 1.6rem; }
.bars > svg { width: 100%; height: 100%; contain: size; overflow: visible; }
.bars .axis { font-size: .75rem; fill: var(--soft); }
.bars line { stroke: var(--rule); }
.bars rect { fill: var(--tone, currentColor); transform: translateY(-6px); }
.bars .group rect { opacity: .35; }
.bars .phase { font-weight: 600; }
.forest td { vertical-align: middle; }
.forest td:nth-child(5) { width: 38%; }
.interval { display: block; width: 100%; min-width: 13rem; height: 2.4rem; overflow: visible; }
.interval .margin { fill: var(--soft); opacity: .16; }
.interval .zero { stroke: var(--soft); }
.interval .range { stroke: var(--tone); stroke-width: 3; stroke-linecap: round; }
.interval circle { fill: var(--tone); stroke: var(--page); stroke-width: 1.5; }
.interval .track { stroke: var(--rule); }
.interval text { fill: var(--soft); font-size: .7rem; }
.charts + .charts { margin-top: 1rem; }
.aligned { display: grid; gap: .5rem; margin: 1rem 0; }
.fault { color: var(--bad); } .capacity { color: var(--good); }
.outage { color: var(--bad); opacity: .1; }
.median { color: var(--ink); }
.lost { color: var(--bad); } .step { color: var(--tone); }
.plot a { color: inherit; } details > .charts { padding: .5rem .9rem; }`;

const media = `
@media screen and (max-width: 46rem) {
  body { padding: 1rem 1rem 2rem; }
  h1 { font-size: 1.4rem; }
  nav { display: none; }
  .verdict { gap: .6rem; padding: .9rem; }
  .charts, dl { grid-template-columns: minmax(0, 1fr); }
  dl { gap: 0; } dd { margin-bottom: .5rem; }
  .plot { font-size: 15px; } .aligned { overflow-x: auto; } .aligned figure { min-width: 42rem; }
  .bars { column-gap: .5rem; }
  .bars .minor { display: none; }
  .badge { white-space: normal; } td .badge { white-space: nowrap; }
  .forest thead { display: none; }
  .forest tr { display: grid; grid-template-columns: 3fr 4fr 2fr; column-gap: .5rem; padding: .6rem 0; border-bottom: 1px solid var(--rule); }
  .forest tr > td:nth-child(n) { width: auto; padding: .2rem 0; border: 0; text-align: left; white-space: normal; }
  .forest td:nth-child(2) { grid-column: span 2; }
  .forest .figure::before { content: attr(data-label); display: block; color: var(--soft); font-size: .75rem; }
  .forest td:nth-child(5) { grid-column: 1 / -1; order: 1; }
}
@media print {
  html { font-size: 13px; }
  body { max-width: none; padding: 0; font-size: 1rem; print-color-adjust: exact; }
  nav { display: none; }
  pre, .log { display: block; max-height: none; }
  details:not(:has(pre))::details-content { content-visibility: visible; }
  .scroll { overflow: visible; }
  figure, tr, .verdict, .tiles { break-inside: avoid; }
  h2, h3, .note { break-after: avoid; }
}`;

export const styles = [base, header, data, charts, media].join('\n');
