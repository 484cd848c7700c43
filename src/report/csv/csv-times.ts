// Times in a CSV file. Whether the day or the month comes first is settled for the whole file, and never by a guess.
import { day, hour, minute, second } from '../../api/duration.ts';
import { CsvError } from './csv.ts';

export type TimeCell = { line: number; text: string };

/** `isOrdinal` says that the cells only number the runs. Times are in milliseconds since 1970. */
export type Times = { times: number[]; isOrdinal: boolean };

const months = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

const clockPattern =
  /(?:^|[T\s,]+)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?\s*(?:Z|UTC|GMT)?\s*(?:([-+])(\d\d):?(\d\d)?)?(?=\s|$)/i;

/** The date's own text, and the time of day in UTC. A time with no zone is taken for UTC. */
function withoutClock(text: string): { date: string; ms: number } {
  const [clock = '', hours = '0', minutes = '0', seconds = '0', half, sign, zoneHours = '0', zoneMinutes = '0'] =
    clockPattern.exec(text) ?? [];
  const hourOfDay = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
  const zone = (sign === '-' ? -1 : 1) * (Number(zoneHours) * hour + Number(zoneMinutes) * minute);
  const ms = hourOfDay * hour + Number(minutes) * minute + Number(seconds.replace(',', '.')) * second - zone;
  const date = text
    .replace(clock, ' ')
    .replace(/^\s*(mon|tue|wed|thu|fri|sat|sun)[a-z]*,?|\s(UTC|GMT)\s*$/gi, '')
    .trim();
  return { date, ms: hourOfDay < 24 && Number(minutes) < 60 ? ms : NaN };
}

/** NaN where there is no such day. */
function dayOf(year: string | undefined, month: number, dayOfMonth: number): number {
  const date = new Date(Date.UTC(Number(year) + (year?.length === 2 ? 2000 : 0), month - 1, dayOfMonth));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === dayOfMonth ? date.getTime() : NaN;
}

/** The time if the day comes before the month, and the time if it comes after. */
function readingsOf(text: string): [dayFirst: number, monthFirst: number] {
  const { date, ms } = withoutClock(text);
  const [, year, month, dayOfMonth] =
    /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$/.exec(date) ?? /^(20\d\d)(\d\d)(\d\d)$/.exec(date) ?? [];
  const [, first, mark, other, lastYear] = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)$/.exec(date) ?? [];
  const [word = '', ...moreWords] = date.toLowerCase().match(/[a-z]{3,}/g) ?? [];
  const [dayText, yearText, ...moreNumbers] = date.match(/\d+/g) ?? [];
  if (first) {
    const dayFirst = dayOf(lastYear, Number(other), Number(first)) + ms;
    // Nobody who writes dots puts the month first.
    return [dayFirst, mark === '.' ? dayFirst : dayOf(lastYear, Number(first), Number(other)) + ms];
  }
  const named = moreWords.length + moreNumbers.length === 0 ? months.indexOf(word.slice(0, 3)) + 1 : 0;
  const time = ms + (year ? dayOf(year, Number(month), Number(dayOfMonth)) : dayOf(yearText, named, Number(dayText)));
  return [time, time];
}

/** Seconds, milliseconds or nanoseconds since 1970; a spreadsheet's days since 1899; or else the runs' numbers. */
function fromNumbers(numbers: number[]): Times {
  const least = numbers.reduce((a, b) => Math.min(a, b));
  if (least >= 1e8)
    return {
      times: numbers.map((each) => each * 1000 ** (1 - Math.floor((Math.log10(each) - 8) / 3))),
      isOrdinal: false,
    };
  const isSerial = least >= 36_526 && numbers.every((each) => each < 73_051);
  return { times: isSerial ? numbers.map((each) => Math.round((each - 25_569) * day)) : numbers, isOrdinal: !isSerial };
}

export function readTimes(cells: TimeCell[]): Times {
  const readings = cells.map((cell) => {
    const [dayFirst, monthFirst] = readingsOf(cell.text);
    return { ...cell, dayFirst, monthFirst, isDate: !Number.isNaN(dayFirst) || !Number.isNaN(monthFirst) };
  });
  const isNumber = (text: string): boolean => /^\d+([.,]\d+)?$/.test(text);
  if (readings.every(({ text, isDate }) => isNumber(text) && !isDate))
    return fromNumbers(cells.map(({ text }) => Number(text.replace(',', '.'))));
  const fix = 'Write times as 2026-01-31 or 2026-01-31T02:30:00Z.';
  const bad = readings.find(({ isDate, text }) => !isDate && !isNumber(text)) ?? readings.find(({ isDate }) => !isDate);
  if (bad) throw new CsvError(bad.line, `the time "${bad.text}" is not a date. ${fix}`);
  const onlyDayFirst = readings.find(({ monthFirst }) => Number.isNaN(monthFirst));
  const onlyMonthFirst = readings.find(({ dayFirst }) => Number.isNaN(dayFirst));
  if (onlyDayFirst && onlyMonthFirst) {
    const other = `line ${onlyDayFirst.line} ("${onlyDayFirst.text}") has the day first`;
    throw new CsvError(
      onlyMonthFirst.line,
      `the time "${onlyMonthFirst.text}" has the month first, but ${other}. ${fix}`,
    );
  }
  const open = readings.find(({ dayFirst, monthFirst }) => dayFirst !== monthFirst);
  if (open && !onlyDayFirst && !onlyMonthFirst)
    throw new CsvError(open.line, `the time "${open.text}" could have the day or the month first. ${fix}`);
  return { times: readings.map((each) => (onlyMonthFirst ? each.monthFirst : each.dayFirst)), isOrdinal: false };
}
