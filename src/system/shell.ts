/** One word of a shell command, whatever the text holds. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

/** The same, for a command that is shown to the user: a plain word stays as it is. */
export function quoteIfNeeded(text: string): string {
  return /^[\w@%+=:,./][\w@%+=:,./-]*$/.test(text) ? text : quote(text);
}
