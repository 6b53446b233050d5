import { formatDuration, SECOND } from '../clock/duration.js';
import type { TlpLevel } from '../stix/tlp.js';

const NUMBERS = new Intl.NumberFormat('en-US');

export function number(value: number): string {
  return NUMBERS.format(value);
}

/** `1 report`, `2 reports`. */
export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** A length of time, of a second at least. */
export function span(ms: number): string {
  return formatDuration(Math.max(ms, SECOND));
}

/** `5m ago`, or `in 2h` for what is to come. */
export function ago(at: number | null | undefined, now: number): string {
  if (typeof at !== 'number') return 'never';
  if (Math.abs(now - at) < 2 * SECOND) return 'just now';
  return at < now ? `${formatDuration(now - at)} ago` : `in ${formatDuration(at - now)}`;
}

export function isoTime(at: number | null | undefined): string | null {
  return typeof at === 'number' && Math.abs(at) <= 8.64e15 ? new Date(at).toISOString() : null;
}

export function tlpName(level: TlpLevel): string {
  return `TLP:${level.toUpperCase()}`;
}

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/\p{Cs}$/u, '')}…`;
}

/** Threat data must not be able to drive the terminal. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, '\uFFFD');
}

/** `3 objects (2 in phishing, 1 in malware)`. */
export function describeCounts(byCollection: Readonly<Record<string, number>>): string {
  const counts = Object.entries(byCollection);
  const total = counted(
    counts.reduce((sum, [, count]) => sum + count, 0),
    'object',
  );
  return counts.length === 0
    ? total
    : `${total} (${counts.map(([alias, count]) => `${number(count)} in ${alias}`).join(', ')})`;
}
