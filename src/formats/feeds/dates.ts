import { DAY, HOUR, MINUTE, SECOND } from '../../clock/duration.js';
import { FeedError, quote } from './table.js';

export const DATE_ORDERS = ['dmy', 'mdy'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const NO_DATE = /^(?:|0|unknown|never|none|null|nan|nat|#?n\/?a|[–—?]|-+)$/i;
const TIME =
  /(?:T|,? (?:at )?)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d{1,9})?))? ?([ap]m)? ?(?:Z|UTC|GMT)? ?(?:([+-])(\d\d):?(\d\d)?)?$/i;
const YEAR_FIRST = /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)$|^((?:19|20)\d\d)(\d\d)(\d\d)$/;
const YEAR_LAST = /^(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b/;
const DAY_AND_MONTH = /^(?:[a-z]{3,9},? )?(\d\d?)(?:st|nd|rd|th)?[ -]([a-z]{3,9})\.?,?[ -](\d{4}|\d\d)$/i;
const MONTH_AND_DAY = /^(?:[a-z]{3,9},? )?([a-z]{3,9})\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})$/i;
const SPREADSHEET_EPOCH = Date.UTC(1899, 11, 30);

/** The order of day and month in a file's dates, where one of them shows it. */
export function inferDateOrder(cells: readonly string[]): DateOrder | undefined {
  const shown = new Map<DateOrder, string>();
  let open: string | undefined;
  for (const cell of cells) {
    const [, first, mark, second] = YEAR_LAST.exec(cell) ?? [];
    if (first === undefined) continue;
    if (Number(second) > 12) shown.set('mdy', cell);
    else if (Number(first) > 12 || mark === '.') shown.set('dmy', cell);
    else if (Number(first) !== Number(second)) open ??= cell;
  }
  const [order] = shown.keys();
  if (open === undefined || shown.size === 1) return shown.size === 1 ? order : undefined;
  throw twoWays(open);
}

const twoWays = (cell: string): FeedError =>
  new FeedError(
    `The date ${quote(cell)} can be read in two ways. Give --date-order dmy or --date-order mdy.`,
  );

/** Milliseconds since the epoch, or undefined for a cell that gives no date. A time without a zone is UTC. */
export function timeOf(cell: string, order: DateOrder | undefined): number | undefined {
  if (NO_DATE.test(cell)) return undefined;
  const text = cell.slice(0, 80).replace(/\s+/g, ' ');
  const time = counted(text) ?? written(text, order ?? inferDateOrder([text]));
  if (Number.isNaN(time))
    throw new FeedError(`${quote(cell)} is not a date; write it as 2026-01-31 or 2026-01-31T14:00:00Z`);
  return time;
}

function counted(text: string): number | undefined {
  const number = Number(text.replace(',', '.'));
  if (/^\d{5}(?:[.,]\d+)?$/.test(text)) return Math.round(SPREADSHEET_EPOCH + number * DAY);
  if (/^\d{9,10}(?:[.,]\d+)?$/.test(text)) return Math.round(number * SECOND);
  return /^\d{12,13}(?:\.0+)?$/.test(text) ? number : undefined;
}

function written(text: string, order: DateOrder | undefined): number {
  const [clock = '', hours = 0, minutes = 0, seconds = '0', half, sign, zoneHours = 0, zoneMinutes = 0] =
    TIME.exec(text) ?? [];
  const [year = Number.NaN, month = 0, day = 0] = calendarDay(
    text.slice(0, text.length - clock.length),
    order,
  );
  const midnight = new Date(Date.UTC(year < 100 ? 2000 + year : year, month - 1, day));
  const exists = midnight.getUTCMonth() === month - 1 && Number(hours) <= 24 && Number(minutes) < 60;
  if (!exists) return Number.NaN;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'pm' ? 12 : 0) : Number(hours);
  const zone = (Number(zoneHours) * HOUR + Number(zoneMinutes) * MINUTE) * (sign === '-' ? -1 : 1);
  const second = Math.round(Number(seconds.replace(',', '.')) * SECOND);
  return midnight.getTime() + hour * HOUR + Number(minutes) * MINUTE + second - zone;
}

/** Year, month and day; nothing when the text is no date. */
function calendarDay(text: string, order: DateOrder | undefined): number[] {
  const yearFirst = YEAR_FIRST.exec(text);
  if (yearFirst) return yearFirst.slice(1).filter(Boolean).map(Number);
  const [whole, first, , second, year] = YEAR_LAST.exec(text) ?? [];
  if (whole === text) {
    const monthFirst = order ? order === 'mdy' : Number(second) > 12;
    return (monthFirst ? [year, first, second] : [year, second, first]).map(Number);
  }
  const monthOf = (name = ''): number => MONTHS.indexOf(name.slice(0, 3).toLowerCase()) + 1;
  const european = DAY_AND_MONTH.exec(text);
  if (european) return [Number(european[3]), monthOf(european[2]), Number(european[1])];
  const american = MONTH_AND_DAY.exec(text);
  return american ? [Number(american[3]), monthOf(american[1]), Number(american[2])] : [];
}
