import { tooLarge } from '../errors.js';
import { Pace } from '../steps.js';

/** A reply takes no further item once it holds this much. */
const FULL_REPLY_BYTES = 16 * 2 ** 20;

/** Gives undefined for a row that went, or moved out of sight, between two steps. */
type Presenter<Row, Item> = (row: Row) => Item | undefined;

/** Presents rows in steps until the reply is full. `cutAfter` is the last one taken, if any is left out. */
export async function fillReply<Row, Item>(
  rows: Iterable<Row> | AsyncIterable<Row>,
  present: Presenter<Row, Item>,
): Promise<{ items: Item[]; cutAfter?: Row }> {
  const items: Item[] = [];
  const pace = new Pace();
  let bytes = 0;
  let last: Row | undefined;
  for await (const row of rows) {
    if (bytes >= FULL_REPLY_BYTES) return { items, cutAfter: last };
    await pace.yieldIfDue();
    const item = present(row);
    last = row;
    if (item === undefined) continue;
    items.push(item);
    bytes += Buffer.byteLength(JSON.stringify(item));
  }
  return { items };
}

/** For a reply that cannot say where to go on, so that a part would be taken for the whole. */
export async function wholeReply<Row, Item>(
  rows: Iterable<Row> | AsyncIterable<Row>,
  present: Presenter<Row, Item>,
  advice: string,
): Promise<Item[]> {
  const { items, cutAfter } = await fillReply(rows, present);
  if (cutAfter === undefined) return items;
  throw tooLarge(
    `The reply passes its limit of ${FULL_REPLY_BYTES} bytes at item ${items.length}. ${advice}`,
  );
}
