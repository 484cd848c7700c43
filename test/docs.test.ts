import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../src/system/package.ts';

const root = packagePath();
const notWritten = /^(\..*|node_modules|dist|results)$/;

function pagesIn(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return notWritten.test(entry.name) ? [] : pagesIn(path);
    return entry.name.endsWith('.md') ? [path] : [];
  });
}

function proseOf(page: string): string {
  return readFileSync(page, 'utf8').replace(/^ *```[^]*?^ *```/gm, '');
}

/** As GitHub makes them from headings. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
}

function relativeLinksOf(page: string): string[] {
  const text = proseOf(page).replace(/`[^`\n]*`/g, '');
  const links = [...text.matchAll(/\]\(([^)\s]+)|\b(?:src|srcset|href)="([^"]+)"/g)];
  return links.map(([, markdown, html]) => markdown ?? html ?? '').filter((link) => !/^[a-z]+:/.test(link));
}

function resolves(page: string, link: string): boolean {
  const [path, anchor] = link.split('#');
  const target = path ? resolve(dirname(page), path) : page;
  return existsSync(target) && (!anchor || !target.endsWith('.md') || anchorsOf(target).includes(anchor));
}

test('every relative link in the Markdown files leads to a file, and to a heading in it', () => {
  const links = pagesIn(root).flatMap((page) => relativeLinksOf(page).map((link) => ({ page, link })));
  const broken = links.filter(({ page, link }) => !resolves(page, link));
  expect(broken.map(({ page, link }) => `${relative(root, page)}: ${link}`)).toEqual([]);
  expect(links.length).toBeGreaterThan(50);
});
