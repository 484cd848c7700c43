export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

/** Whole days, hours, minutes and seconds, in that order: `90m`, `1h30m`, `2d`. */
export const durationPattern = /^(?:([0-9]{1,3})d)?(?:([0-9]{1,4})h)?(?:([0-9]{1,6})m)?(?:([0-9]{1,8})s)?$/;

/** In milliseconds; NaN where the text is no duration. */
export function parseDuration(text: string): number {
  const match = text ? durationPattern.exec(text) : null;
  if (!match) return NaN;
  return [day, hour, minute, second].reduce((total, unit, index) => total + unit * Number(match[index + 1] ?? 0), 0);
}

/** Rounded to the second, in the form that `parseDuration` reads. */
export function formatDuration(ms: number): string {
  let rest = Math.max(0, Math.round(ms / second)) * second;
  let text = '';
  for (const [unit, suffix] of [
    [day, 'd'],
    [hour, 'h'],
    [minute, 'm'],
    [second, 's'],
  ] as const) {
    if (rest >= unit) text += `${Math.floor(rest / unit)}${suffix}`;
    rest %= unit;
  }
  return text || '0s';
}
