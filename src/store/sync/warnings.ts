import { sql } from 'kysely';
import { oneOf, storable } from '../batch.js';
import type { Db } from '../store.js';

export type WarningCode =
  | 'unreachable-reports'
  | 'unreachable-values'
  | 'unreadable-report'
  | 'slow-extraction'
  | 'malformed-record'
  | 'unknown-type'
  | 'malformed-value'
  | 'call-refused'
  | 'enclave-lost'
  | 'unmatched-configuration'
  | 'whitelist-write';

/** Something that pull could not do. One code and topic make one warning, however often it is raised. */
export interface SyncWarning {
  readonly code: WarningCode;
  readonly topic: string;
  readonly message: string;
  readonly firstAt: number;
  readonly lastAt: number;
  readonly count: number;
}

const MAX_TEXT = 500;

/** Returns whether the warning is new. */
export async function raiseWarning(
  tx: Db,
  { code, topic, message, count = 1 }: Pick<SyncWarning, 'code' | 'topic' | 'message'> & { count?: number },
  now: number,
): Promise<boolean> {
  const text = storable(message).slice(0, MAX_TEXT);
  const row = await tx
    .insertInto('sync_warnings')
    .values({ code, topic: storedTopic(topic), message: text, first_at: now, last_at: now, count })
    .onConflict((conflict) =>
      conflict
        .columns(['code', 'topic'])
        .doUpdateSet({ message: text, last_at: now, count: sql`sync_warnings.count + excluded.count` }),
    )
    .returning('count')
    .executeTakeFirstOrThrow();
  return row.count === count;
}

export async function clearWarnings(
  tx: Db,
  codes: readonly WarningCode[],
  topics: readonly string[],
): Promise<void> {
  await tx
    .deleteFrom('sync_warnings')
    .where('code', 'in', codes)
    .where(oneOf(tx, 'topic', topics.map(storedTopic)))
    .execute();
}

/** Drops the warnings that were last raised before `before`. */
export async function expireWarnings(tx: Db, before: number): Promise<void> {
  await tx.deleteFrom('sync_warnings').where('last_at', '<', before).execute();
}

/** The latest first. */
export async function listWarnings(db: Db, limit = 200): Promise<SyncWarning[]> {
  return db
    .selectFrom('sync_warnings')
    .select(['code', 'topic', 'message', 'first_at as firstAt', 'last_at as lastAt', 'count'])
    .$narrowType<{ code: WarningCode }>()
    .orderBy('last_at', 'desc')
    .limit(limit)
    .execute();
}

function storedTopic(topic: string): string {
  return storable(topic).slice(0, MAX_TEXT);
}
