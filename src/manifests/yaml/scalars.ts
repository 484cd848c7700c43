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
  const digits = text.replace(text.startsWith('.') ? /(?<=[0-9])_(?=[0-9])/g : /_/g, '');
  const [, sign, magnitude = ''] = /^([-+]?)(.*)$/s.exec(digits) ?? [];
  const literal = magnitude.replace(/^0(?=[0-7]+$)/, '0o');
  if (!/^(0x[0-9a-f]+|0o[0-7]+|0b[01]+|(\.[0-9]+|[0-9]+(\.[0-9]*)?)(e[-+]?[0-9]+)?)$/i.test(literal)) return text;
  const value = Number(literal);
  if (!Number.isFinite(value)) return text;
  // kubectl keeps every digit of a 64-bit whole number. JavaScript can do so only in text.
  if (!Number.isSafeInteger(value) && value <= 2 ** 64 && /^(0[xob].*|[0-9]+)$/i.test(literal))
    return String(sign === '-' ? -BigInt(literal) : BigInt(literal));
  return sign === '-' && value ? -value : value;
}

/** An unquoted key, which kubectl reads as any other value and then prints: `on` is "true", and `010` is "8". */
export function plainKey(text: string): string {
  const value = plainValue(text);
  if (typeof value !== 'number' || /0x/i.test(text) || !/[.e]/i.test(text)) return String(value ?? text);
  // A fraction is printed as Go prints a 32-bit one: in the fewest digits, with an exponent where it is large or small.
  const lengths = Array.from({ length: 9 }, (_, index) => Number(Math.fround(value).toPrecision(index + 1)));
  const shortest = lengths.find((each) => Math.fround(each) === Math.fround(value)) ?? value;
  const isOrdinary = !shortest || (Math.abs(shortest) >= 1e-4 && Math.abs(shortest) < 1e6);
  return isOrdinary ? String(shortest) : shortest.toExponential().replace(/(?<=e[-+])[0-9]$/, '0$&');
}
