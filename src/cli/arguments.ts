import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { InvalidArgumentError } from 'commander';
import type { z } from 'zod';
import { canonicalIdentity, fingerprintOf } from '../access/certificates.js';
import { parseDuration } from '../clock/duration.js';
import { list } from '../config/parsers.js';
import { UserError } from '../errors/user-error.js';
import { pemText } from '../server/listener/pem.js';
import { isTimestamp } from '../stix/timestamp.js';

const DATE_AND_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)?(Z|[+-]\d\d:\d\d)?)?$/i;

/** A setting's parser, for a flag or an argument. */
export function argumentOf<Value>(schema: z.ZodType<Value>): (text: string) => Value {
  return (text) => {
    const result = schema.safeParse(text);
    if (result.success) return result.data;
    throw new InvalidArgumentError(`${result.error.issues[0]?.message}.`);
  };
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** A flag that takes a list with commas, and may be repeated. */
export function repeatedList<Item>(item: z.ZodType<Item>): (text: string, earlier?: Item[]) => Item[] {
  return (text, earlier = []) => [...earlier, ...argumentOf(list(item))(text)];
}

/** A date or time, in UTC unless it has an offset, or a duration counted from now in `direction`. */
export function parseTime(text: string, direction: 'ago' | 'ahead'): number {
  const ms = text.toLowerCase() === 'now' ? 0 : parseDuration(text);
  const time = ms === undefined ? parseDate(text) : Date.now() + (direction === 'ago' ? -ms : ms);
  if (!Number.isNaN(new Date(time).getTime())) return time;
  throw new InvalidArgumentError('Give a date (2031-01-31), a time (2031-01-31T09:00Z) or a duration (90d).');
}

function parseDate(text: string): number {
  const [, day, minute = '00:00', second = ':00', zone = 'Z'] = DATE_AND_TIME.exec(text.trim()) ?? [];
  const local = `${day}T${minute}${second}`;
  return isTimestamp(`${local}Z`) ? Date.parse(local + zone.toUpperCase()) : Number.NaN;
}

/** An identity as it was given, or the fingerprint of the certificate in a PEM or DER file. */
export function certificateIdentity(text: string): string {
  if (canonicalIdentity(text)) return text;
  try {
    const bytes = readFileSync(text);
    const pem = pemText(bytes);
    return fingerprintOf(new X509Certificate(pem.includes('-----BEGIN') ? pem : bytes));
  } catch (error) {
    const reason = 'syscall' in (error as Error) ? (error as Error).message : 'it holds no certificate';
    throw new UserError(
      `Cannot read the certificate ${text}: ${reason}. Give a PEM or DER file, sha256:FINGERPRINT, cn:NAME, dns:NAME, email:ADDRESS or uri:URI.`,
      'invalid',
    );
  }
}
