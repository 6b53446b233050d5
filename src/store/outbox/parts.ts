import type { Db } from '../store.js';

/** `unsure` was sent and may or may not have arrived. */
export type TagState = 'unsure' | 'on' | 'refused';

/** One upstream report, and what the bridge has done to it. */
export interface Part {
  readonly trackingId: string;
  readonly number: number;
  reportId: string | null;
  /** Whether only the reply to a write vouches for `reportId`, in a delivery that is still under way. */
  unconfirmed: boolean;
  capacity: number;
  keys: readonly string[];
  /** Of every text that was ever sent, whether or not it arrived. */
  digests: readonly string[];
  /** Of the text that the service is known to hold; null while that is in doubt. */
  digest: string | null;
  /** A digest of everything in the last write. */
  fields: string;
  /** When a write that may have taken effect was last sent; null when there is no upstream report. */
  writtenAt: number | null;
  missingSince: number | null;
  readonly tags: Map<string, TagState>;
  /** Whether text and tags are both in place. */
  settled: boolean;
}

export async function loadParts(db: Db, outbox: number): Promise<Part[]> {
  const rows = await db
    .selectFrom('outbox_parts')
    .selectAll()
    .where('outbox', '=', outbox)
    .orderBy('number')
    .execute();
  return rows.map((row) => ({
    trackingId: row.tracking_id,
    number: row.number,
    reportId: row.report_id,
    unconfirmed: row.unconfirmed === 1,
    capacity: row.capacity,
    keys: JSON.parse(row.value_keys),
    digests: JSON.parse(row.digests),
    digest: row.digest,
    fields: row.fields,
    writtenAt: row.written_at,
    missingSince: row.missing_since,
    tags: new Map(JSON.parse(row.tags)),
    settled: row.settled === 1,
  }));
}

export async function savePart(tx: Db, outbox: number, part: Part): Promise<void> {
  const state = {
    report_id: part.reportId,
    unconfirmed: Number(part.unconfirmed),
    capacity: part.capacity,
    value_keys: JSON.stringify(part.keys),
    digests: JSON.stringify(part.digests),
    digest: part.digest,
    fields: part.fields,
    written_at: part.writtenAt,
    missing_since: part.missingSince,
    tags: JSON.stringify([...part.tags]),
    settled: Number(part.settled),
  };
  await tx
    .insertInto('outbox_parts')
    .values({ tracking_id: part.trackingId, outbox, number: part.number, ...state })
    .onConflict((conflict) => conflict.column('tracking_id').doUpdateSet(state))
    .execute();
}

/** Whether the bridge has put a report with this very text into the collection's enclave, for another item. */
export async function holdsText(
  db: Db,
  collection: number,
  digest: string,
  except: number,
): Promise<boolean> {
  const twin = await db
    .selectFrom('outbox_parts as part')
    .innerJoin('outbox', 'outbox.key', 'part.outbox')
    .select('part.number')
    .where('part.digest', '=', digest)
    .where('outbox.collection', '=', collection)
    .where('outbox.key', '!=', except)
    .limit(1)
    .executeTakeFirst();
  return twin !== undefined;
}
