// All that runs in the browser. htmx fetches the parts that change, and Idiomorph keeps focus and scroll while it puts them in.
import { Idiomorph } from 'idiomorph/htmx';

// The server does not know which details the reader has opened.
Idiomorph.defaults.callbacks.beforeAttributeUpdated = (name: string): boolean => name !== 'open';

function showOffline(isOffline: boolean): void {
  document.querySelector('#offline')?.toggleAttribute('hidden', !isOffline);
}

function showBusy(isBusy: boolean): void {
  document.querySelector('#busy')?.replaceChildren(isBusy ? 'Loading…' : '');
}

for (const name of ['htmx:sendError', 'htmx:responseError']) addEventListener(name, () => showOffline(true));
addEventListener('htmx:afterSwap', () => showOffline(false));
addEventListener('beforeunload', () => showBusy(true));
addEventListener('pageshow', () => showBusy(false));
addEventListener('keydown', (event) => {
  const search = document.querySelector<HTMLInputElement>('input[type=search]');
  if (event.key !== '/' || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
