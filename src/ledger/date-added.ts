import { isTimestamp, timestampMillis } from '../stix/timestamp.js';

// A space stands for a `+` that the client did not escape.
const RFC_3339 = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?(?:Z|([+ -])([01]\d|2[0-3]):?([0-5]\d))$/;

/** Microseconds, rounded down, from a timestamp of any precision and offset. */
export function parseDateAdded(text: string): number | undefined {
  const [, seconds, fraction = '', sign, hours = 0, minutes = 0] = RFC_3339.exec(text.toUpperCase()) ?? [];
  if (!isTimestamp(`${seconds}Z`)) return undefined;
  const offset = (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  const date = (timestampMillis(`${seconds}Z`) - offset) * 1000 + Number(fraction.slice(0, 6).padEnd(6, '0'));
  return Math.min(Math.max(date, 0), Number.MAX_SAFE_INTEGER);
}

/** A TAXII timestamp, which always has six fraction digits. */
export function formatDateAdded(microseconds: number): string {
  const rest = microseconds % 1000;
  return `${new Date((microseconds - rest) / 1000).toISOString().slice(0, -1)}${`${rest}`.padStart(3, '0')}Z`;
}
