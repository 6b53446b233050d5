import { z } from 'zod';
import type { ChosenColumns } from './columns.js';
import { FIELDS } from './columns.js';
import { DATE_ORDERS } from './dates.js';

const shape = z.discriminatedUnion('syntax', [
  /** `titles`: how many lines of prose stand above the first value. */
  z.object({ syntax: z.literal('list'), header: z.string(), titles: z.number() }),
  /** `bare`: the names that its columns go by, where it has no header. */
  z.object({
    syntax: z.literal('delimited'),
    delimiter: z.string(),
    bare: z.array(z.string()).optional(),
    titles: z.number(),
  }),
  /** `paths`: where in the document its records lie. */
  z.object({ syntax: z.literal('json'), paths: z.array(z.string()) }),
]);
export type Shape = z.infer<typeof shape>;

/** Every decision about how a feed is read. A source stores it, so that later copies are read with no guess. */
export const layout = z.object({
  shape,
  /** The headers that each field is read from. Only `value` can have several. */
  columns: z.partialRecord(z.enum(FIELDS), z.array(z.string())),
  /** Whether the two value columns are the first and last address of a range. */
  isRange: z.boolean(),
  /** Whether a name such as `update.zip` is a domain, as its neighbours are, where no type is stated. */
  namesAreDomains: z.boolean(),
  /** Only rows with this text under this header count. */
  where: z.tuple([z.string(), z.string()]).optional(),
  scale: z.number().optional(),
  dateOrder: z.enum(DATE_ORDERS).optional(),
  /** Whether it closes with `# END`, so that a copy without it was cut off. */
  hasFooter: z.boolean(),
});
export type Layout = z.infer<typeof layout>;

export function describeColumns({ columns, isRange }: Layout): ChosenColumns {
  return Object.fromEntries(
    Object.entries(columns).map(([field, headers]) => [field, headers.join(isRange ? ' to ' : ', ')]),
  );
}
