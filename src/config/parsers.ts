import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
import { formatDuration, parseDuration } from '../clock/duration.js';
import { isJsonObject } from '../stix/object.js';
import { parseTlp, TLP_LEVELS, type TlpLevel } from '../stix/tlp.js';

// Flags, variables and the file all give text, so one parser serves the three.

export const text = z.string('expected a single value').trim().min(1, 'expected a value');

/** Text that `read` understands. `expected` completes the sentence "... is not". */
export function parsed<Value>(read: (text: string) => Value | undefined, expected: string): z.ZodType<Value> {
  const schema = text.transform((given, context) => {
    const value = read(given);
    if (value !== undefined) return value;
    // A URL may hold a password.
    const shown = given.replace(/^([^:]*:).*@/s, '$1...@');
    context.addIssue({ code: 'custom', message: `${JSON.stringify(shown)} is not ${expected}` });
    return z.NEVER;
  });
  // For the manual. It goes on the inner schema, which refining or describing the outer one leaves alone.
  schema.out.register(z.globalRegistry, { expected });
  return schema;
}

export const toggle: z.ZodType<boolean> = parsed(
  (given) => z.stringbool().safeParse(given).data,
  'true or false',
);

export const tlp: z.ZodType<TlpLevel> = parsed(parseTlp, `one of ${TLP_LEVELS.join(', ')}`);

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): z.ZodType<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of ${least} or more` : `from ${least} to ${most}`;
  return parsed(
    (given) =>
      /^\d+$/.test(given) && Number(given) >= least && Number(given) <= most ? Number(given) : undefined,
    `a whole number ${range}`,
  );
}

/** Milliseconds. */
export function duration(least = 0): z.ZodType<number> {
  return parsed(parseDuration, 'a duration such as 500ms, 30s, 6h or 90d').refine(
    (ms) => ms >= least,
    `expected at least ${formatDuration(least)}`,
  );
}

export function choice<const Word extends string>(words: readonly Word[]): z.ZodType<Word> {
  return parsed((given) => words.find((word) => word === spelledAsKey(given)), `one of ${words.join(', ')}`);
}

export const httpUrl: z.ZodType<string> = parsed(
  (given) => (/^https?:\/\//i.test(given) && URL.canParse(given) ? given.replace(/\/{1,9}$/, '') : undefined),
  'an http:// or https:// URL',
);

/** A YAML list, or text with commas between the items. */
export function list<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.preprocess(
    (given) => (typeof given === 'string' ? given.split(',').filter((part) => part.trim() !== '') : given),
    z.array(item, 'expected a list'),
  );
}

/** A map with these kebab-case keys. Other spellings of a key are taken, and a mistyped one names the nearest. */
export function section<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const keys = Object.keys(shape);
  return z.preprocess(
    (given, context) => {
      if (!isJsonObject(given)) return given === '' ? {} : given;
      return knownKeys(given, keys, (message) => context.addIssue({ code: 'custom', message }));
    },
    z.object(shape, 'expected a map of keys and values'),
  );
}

/** A map's entries under the spelling that `keys` have. An empty value counts as unset. */
export function knownKeys(
  given: Readonly<Record<string, unknown>>,
  keys: readonly string[],
  complain: (message: string) => void,
): Record<string, unknown> {
  const known = new Map<string, unknown>();
  for (const [written, value] of Object.entries(given)) {
    const key = spelledAsKey(written);
    if (!keys.includes(key)) {
      // With its space or colon left out, a secret is part of the key.
      const shown = written.replace(/([:=]).+/s, '$1...');
      complain(`unknown key ${JSON.stringify(shown)}; did you mean "${closest(spelledAsKey(shown), keys)}"?`);
    } else if (known.has(key)) complain(`"${key}" is given twice`);
    else known.set(key, value === '' ? undefined : value);
  }
  return Object.fromEntries(known);
}

function spelledAsKey(written: string): string {
  return written
    .trim()
    .replace(/([a-z])([A-Z])/g, '$1-$2')
    .replace(/[_ ]/g, '-')
    .toLowerCase();
}
