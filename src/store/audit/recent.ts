import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import { oneOf, storable } from '../batch.js';
import { NOT_ROUTINE } from '../schema/console.js';
import type { Db } from '../store.js';
import type { AuditEntry, AuditQuery } from './audit.js';

const ROWS_IN_A_SLICE = 2000;
const ROWS_AT_ONCE = 200;

export interface AuditPlace {
  readonly at: number;
  readonly key: number;
}

export interface RecentQuery extends Pick<AuditQuery, 'since' | 'actions' | 'collectionId'> {
  /** Exclusive. */
  readonly before: AuditPlace;
  /** Leaves out polls, pushes and the like, and does not have to look at them. */
  readonly changesOnly: boolean;
  /** The entry is about this account, or mentions it. */
  readonly account?: string | undefined;
}

/** The log from its newest end. Each step is bounded, may be empty, and says how far back it has looked. */
export async function* recentAudit(
  db: Db,
  { before, since = 0, actions, collectionId, changesOnly, account }: RecentQuery,
): AsyncGenerator<{ entries: (AuditEntry & AuditPlace)[]; reached: AuditPlace | undefined }> {
  const name = account && storable(account).toLowerCase();
  for (let place: AuditPlace | undefined = before; place; await setImmediate()) {
    const { at, key }: AuditPlace = place;
    const earlier = db
      .selectFrom('audit')
      .where(sql<boolean>`(at, key) < (${at}, ${key})`)
      .where('at', '>=', since)
      .$if(changesOnly, (query) => query.where(sql.raw<boolean>(NOT_ROUTINE)))
      .orderBy('at', 'desc')
      .orderBy('key', 'desc');
    const end: AuditPlace | undefined = await earlier
      .select(['at', 'key'])
      .limit(1)
      .offset(ROWS_IN_A_SLICE)
      .executeTakeFirst();
    let wanted = earlier.selectAll().limit(ROWS_AT_ONCE);
    if (end)
      wanted = wanted.where('at', '>=', end.at).where(sql<boolean>`(at, key) >= (${end.at}, ${end.key})`);
    if (actions) wanted = wanted.where(oneOf(db, 'action', actions));
    if (collectionId) wanted = wanted.where('collection_id', '=', collectionId);
    if (name)
      wanted = wanted.where(
        sql<boolean>`(lower(account) = ${name} or lower(detail) like ${`%"by":"${name.replace(/[%\\]/g, '_')}"%`})`,
      );
    const entries = (await wanted.execute()).map(({ collection_id, detail, ...row }) => ({
      ...row,
      collectionId: collection_id,
      detail: JSON.parse(detail),
    }));
    place = entries[ROWS_AT_ONCE - 1] ?? end;
    yield { entries, reached: place && { at: place.at, key: place.key } };
  }
}

/** Each kind of POST that was turned away whole since then, with when it last was. The latest first. */
export async function refusedRequests(
  db: Db,
  { since, account, limit }: { since: number; account: string | undefined; limit: number },
): Promise<Omit<AuditEntry, 'action'>[]> {
  const rows = await db
    .selectFrom('audit')
    .select(({ fn }) => ['account', 'collection_id', 'detail', fn.max('at').as('last')])
    .where(sql<boolean>`action = 'push-refused'`)
    .where('at', '>', since)
    .$if(account !== undefined, (query) => query.where('account', '=', account ?? ''))
    .groupBy(['account', 'collection_id', 'detail'])
    .orderBy('last', 'desc')
    .limit(limit)
    .execute();
  return rows.map((row) => ({
    at: row.last,
    account: row.account,
    collectionId: row.collection_id,
    detail: JSON.parse(row.detail),
  }));
}
