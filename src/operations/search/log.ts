import { stripVTControlCharacters } from 'node:util';
import { UserError } from '../../errors/user-error.js';
import { number } from '../../formats/words.js';
import { MOST_VALUES } from '../input.js';

/** As tcpdump, BIND and Cisco write it. In prose it would be a version, or a mistyped block. */
const PORT_AFTER_ADDRESS =
  /(?<![\w./])((?:\d{1,3}\.){3}\d{1,3})(?:[.#]\d{1,5}|\/(?:3[3-9]|[4-9]\d|\d{3,5}))(?![\w.])/g;

/** The distinct values in a log or any other text. It keeps those that a report would set aside: one too many does no harm here. */
export async function valuesInLog(text: string): Promise<string[]> {
  const { valuesIn } = await import('../../hub/extraction/extract.js');
  const { values, asides } = await valuesIn(
    { text: stripVTControlCharacters(text).replace(PORT_AFTER_ADDRESS, '$1'), format: 'text' },
    new Map(),
    MOST_VALUES,
  );
  const all = new Set([...values, ...asides].map(({ value }) => value));
  if (all.size > MOST_VALUES)
    throw new UserError(
      `At most ${number(MOST_VALUES)} values are looked up at once. Paste them in parts.`,
      'invalid',
    );
  return [...all];
}
