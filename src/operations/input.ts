import { setImmediate } from 'node:timers/promises';
import { UserError } from '../errors/user-error.js';
import { number } from '../formats/words.js';
import { type Reader, readMentions } from '../ledger/reader.js';
import { splitSubject } from '../store/facts/facts.js';
import { findMentions } from '../store/ledger/values.js';
import type { Db } from '../store/store.js';
import { subjectsOfKeys } from '../store/suppressions/changes.js';
import { valueKey } from '../values/key.js';
import { namesAValue } from '../values/standing.js';
import { recognise } from '../values/syntaxes.js';
import type { Reading } from '../values/typed.js';
import { readTyped } from '../values/typed.js';

export const MOST_VALUES = 10_000;
/** Of all the lines together. */
export const MOST_INPUT_BYTES = 2 * 2 ** 20;
const LONGEST_NAME = 8192;

export interface KeyedReading extends Reading {
  readonly key: string | null;
}

/**
 * The values in what a person typed. Text that does not look like a value, such as a malware family's name, is one
 * if the bridge knows it: `known` says which of some keys it does.
 */
export async function readValues(lines: readonly string[], known: Known): Promise<KeyedReading[]> {
  const tooMany = (): UserError =>
    new UserError(
      `At most ${number(MOST_VALUES)} values, in ${MOST_INPUT_BYTES / 2 ** 20} MiB, are read at once. Send them in parts.`,
      'invalid',
    );
  if (lines.reduce((bytes, line) => bytes + line.length, 0) > MOST_INPUT_BYTES) throw tooMany();
  const parsed: { line: string; readings: Reading[] }[] = [];
  let count = 0;
  for (const given of lines) {
    const parts = given.split(/[\r\n]+/).filter((line) => line.trim() !== '');
    for (const line of parts.length > 0 ? parts : [given]) {
      const readings = readTyped(line);
      parsed.push({
        line: line.trim(),
        readings: readings.length > 0 ? readings : [{ input: line, value: null }],
      });
      count += Math.max(readings.length, 1);
      if (count > MOST_VALUES) throw tooMany();
      if (parsed.length % 500 === 0) await setImmediate();
    }
  }
  const doubtful = parsed.flatMap(({ line, readings }) => {
    const words = readings.filter(mayBeLiteral).map(({ input }) => input);
    return words.length > 0 ? [line, ...words] : [];
  });
  const keys = new Map(
    doubtful.filter((text) => text.length <= LONGEST_NAME).map((text) => [text, valueKey(unquoted(text))]),
  );
  const held = await known([...new Set(keys.values())].filter((key) => key !== ''));
  function literal(input: string): KeyedReading | undefined {
    const key = keys.get(input);
    return key !== undefined && held.has(key)
      ? { input, value: recognise(unquoted(input)).value, key }
      : undefined;
  }
  return parsed.flatMap(
    ({ line, readings }) =>
      literal(line) ??
      readings.map(
        (reading) => literal(reading.input) ?? { ...reading, key: reading.value && valueKey(reading.value) },
      ),
  );
}

/** A name may have spaces, a URL may really end in a full stop, and a host with its port may be held as a URL. */
function mayBeLiteral({ input, value }: Reading): boolean {
  return (
    value === null || (value !== input && /\/[^/]*[^\d/]|:\d{1,5}["']?$/.test(input.slice(0, LONGEST_NAME)))
  );
}

function unquoted(text: string): string {
  return text.replace(/^(["'])(.*)\1$/, '$2');
}

type Known = (keys: readonly string[]) => Promise<Set<string>>;

/** The keys that an object names which this reader may see. */
export function knownTo(db: Db, reader: Reader): Known {
  return async (keys) => {
    const mentions = await readMentions(db, reader, keys);
    return new Set(keys.filter((key) => mentions.get(key)?.some(({ role }) => namesAValue(role))));
  };
}

/** The keys for which any collection has, or had, an object or a fact. */
export function knownAnywhere(db: Db): Known {
  return async (keys) => {
    const mentions = (await findMentions(db, keys)).filter(({ role }) => namesAValue(role));
    const subjects = await subjectsOfKeys(db, keys);
    return new Set([
      ...mentions.map(({ key }) => key),
      ...subjects.map(({ subject }) => splitSubject(subject).name),
    ]);
  };
}
