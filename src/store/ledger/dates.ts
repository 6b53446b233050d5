import { z } from 'zod';
import { rawRows } from '../batch.js';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';

export const LAST_DATE = 'ledger.last-date';

// A hundred rows a millisecond: a client that cuts its date to milliseconds still advances on pages of 100.
const STEP_MICROSECONDS = 10;

/** The latest date ever given out, in microseconds. */
export async function lastDate(db: Db): Promise<number> {
  return (await readState(db, LAST_DATE, z.number())) ?? 0;
}

/**
 * SQL for the date of a collection's last version. The range and the order leave PostgreSQL one index to choose, and
 * the bound spares it walking back over the rows of a large POST that is not yet committed.
 */
export function newestDateSql(collection: string): string {
  return `coalesce((
    select date_added from ledger where collection between ${collection} and ${collection}
      and date_added <= (select cast(value as bigint) from state where name = '${LAST_DATE}')
    order by collection desc, date_added desc limit 1
  ), 0)`;
}

/** The date of the last version added to a collection, served or not; 0 when it is empty. */
export async function newestDate(db: Db, collection: number): Promise<number> {
  const rows = await rawRows<{ date: number }>(db, `select ${newestDateSql('$1')} as date`, [collection]);
  return rows[0]?.date ?? 0;
}

/** Makes every later date follow `date`, whatever the clock says. */
export async function keepDatesAfter(tx: Db, date: number): Promise<void> {
  await writeState(tx, LAST_DATE, Math.max(date, await lastDate(tx)));
}

/**
 * Takes `count` increasing dates, and gives the one at each index. They follow both `now` and every earlier
 * date, and the last is a whole millisecond, so a client that cuts it there does not fetch the batch again.
 */
export async function takeDates(tx: Db, count: number, now: number): Promise<(index: number) => number> {
  const after = Math.max(await lastDate(tx), now * 1000);
  const last = Math.ceil((after + count * STEP_MICROSECONDS) / 1000) * 1000;
  await writeState(tx, LAST_DATE, last);
  return (index) => last - (count - 1 - index) * STEP_MICROSECONDS;
}
