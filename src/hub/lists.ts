import { z } from 'zod';

/**
 * A list that may be long. Its length is tested first, and its items up to the first bad one, where `z.array`
 * alone would build an error for each of them. `tooLong` replaces the usual 400.
 */
export function longList<Item extends z.ZodType>(
  item: Item,
  most: number,
  { least = 0, tooLong }: { least?: number; tooLong?: () => Error } = {},
): z.ZodType<z.output<Item>[]> {
  return z.preprocess((given) => {
    if (!Array.isArray(given)) return given;
    if (given.length > most && tooLong) throw tooLong();
    const bad = given.length > most ? -1 : given.findIndex((each) => !z.validate(item, each));
    return bad < 0 ? given : given.slice(0, bad + 1);
  }, z.array(item).min(least).max(most));
}

/** Texts by name. `z.record` would build an error for each bad one, and copy the others. */
export const textsByName = z
  .custom<Record<string, string>>(
    (given) =>
      typeof given === 'object' &&
      given !== null &&
      !Array.isArray(given) &&
      Object.values(given).every((value) => typeof value === 'string'),
    'must be an object whose values are strings',
  )
  .meta({ type: 'object', additionalProperties: { type: 'string' } });
