// What the page adds to the reports' style sheet.
import { styles } from '../report/html/styles.ts';

export const pageStyles = `${styles}
body { padding-top: 0; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; } #view:focus { outline: 0; }
.skip { position: absolute; top: -4rem; padding: .5rem; background: var(--page); } .skip:focus { top: 0; }
nav.site { display: flex; gap: 1.25rem; margin-bottom: 1.25rem; border-bottom: 1px solid var(--rule); font-size: .95rem; }
.site b { color: var(--ink); } .site a { padding: .8rem 0; border-bottom: 2px solid transparent; margin-bottom: -1px; }
.site [aria-current=page] { color: var(--ink); border-color: var(--link); }
#busy { margin-left: auto; }
#offline { margin-bottom: 1rem; }
.brand a { margin-right: 1rem; }
main > .description { color: var(--soft); }
input, select, button, .button { min-height: 2.25rem; padding: .3rem .7rem; border: 1px solid var(--soft); border-radius: 6px;
  background: var(--page); color: var(--ink); font: inherit; }
button { background: var(--panel); cursor: pointer; } button:hover { border-color: var(--link); }
button.bad { color: var(--bad); border-color: var(--bad); }
input[type=checkbox] { width: 1.15rem; height: 1.15rem; min-height: 0; margin: 0; vertical-align: -.2rem; }
.controls { display: flex; flex-wrap: wrap; gap: .6rem; align-items: end; margin: 1.25rem 0; }
.controls label { display: grid; min-width: 0; color: var(--soft); font-size: .8rem; }
.controls label > * { min-width: 0; max-width: 100%; font-size: .92rem; } .controls .wide { flex: 1 1 14rem; }
.controls select { max-width: 16rem; }
.controls .note { margin: 0 0 .5rem; } .controls .end { margin-left: auto; }
details > .controls { margin: 0; padding: 0 .9rem .9rem; }
main > .scroll { margin-top: 1rem; }
.runs td:nth-child(2) { min-width: 11rem; } .runs td:nth-child(3), .runs code { white-space: nowrap; }
.runs td:nth-last-child(-n+2), .runs th:nth-last-child(-n+2) { text-align: center; }
ul.plain { padding: 0 .9rem .6rem 2rem; font-size: .9rem; }
section > .log { border-radius: 8px; } section > .log pre { border-radius: 8px; }
.scroll + .charts { margin-top: 1.25rem; }
@media screen and (max-width: 46rem) {
  .cards thead { display: none; }
  .cards tr { display: flex; flex-wrap: wrap; gap: .1rem 1rem; padding: .6rem 0; border-bottom: 1px solid var(--rule); }
  .cards tr > td:nth-child(n) { min-width: 0; padding: 0; border: 0; text-align: left; overflow-wrap: anywhere; }
  .cards td:empty { display: none; } .cards td:nth-child(2) { flex: 1 1 55%; }
  .cards td:has(input)::before, .cards .figure::before { content: attr(data-label) ' '; color: var(--soft); font-size: .8rem; }
  .controls label { flex: 1 1 8rem; }
}`;

export const icon =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#2569d6"><circle cx="8" cy="8" r="7" fill="none" stroke="#2569d6" stroke-width="1.6"/><circle cx="6" cy="6.5" r="1.8"/><circle cx="10.3" cy="9.8" r="1.3"/></svg>';
