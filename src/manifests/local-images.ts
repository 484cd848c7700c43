/** The images that only the local lab and Kind can run, as named anywhere in a text. */
export function localImagesIn(text: string): string[] {
  const names = text.match(/(?<![\w.-])petri\.local\/[\w./+:-]*\w(?![\w./+:-]*(\$\(|\{\{))/g);
  return [...new Set(names)];
}
