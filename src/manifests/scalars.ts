// What an unquoted value means to kubectl: YAML 1.1, without its timestamps and base 60.

const words = new Map<string, boolean | null>([
  ...'y Y yes Yes YES true True TRUE on On ON'.split(' ').map((word) => [word, true] as const),
  ...'n N no No NO false False FALSE off Off OFF'.split(' ').map((word) => [word, false] as const),
  ...['', '~', 'null', 'Null', 'NULL'].map((word) => [word, null] as const),
]);

export function plainValue(text: string): string | number | boolean | null {
  const word = words.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.0-9]/.test(text)) return text;
  const digits = text.startsWith('.') ? text : text.replace(/_/g, '');
  const [, sign, magnitude = ''] = /^([-+]?)(.*)$/s.exec(digits) ?? [];
  const literal = magnitude.replace(/^0(?=[0-7]+$)/, '0o');
  if (!/^(0x[0-9a-f]+|0o[0-7]+|0b[01]+|(\.[0-9]+|[0-9]+(\.[0-9]*)?)(e[-+]?[0-9]+)?)$/i.test(literal)) return text;
  const value = Number(literal);
  if (!Number.isFinite(value)) return text;
  return sign === '-' && value ? -value : value;
}
