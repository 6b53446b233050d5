import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import type { Caption } from '../../stix/caption.js';
import { insertRows, oneOf, storable } from '../batch.js';
import { bySize } from '../ledger/allowance.js';
import type { PushTables } from '../schema/push.js';
import type { Db } from '../store.js';

type GroupRow = PushTables['status_groups'];

/** An object's id and version, and whatever concerns it alone. The first few that fail have a caption, for the console. */
export type Entry = readonly [id: string, version: string, note?: string, caption?: Caption];

/** An entry as a status lists it. */
export interface Detail {
  readonly id: string;
  readonly version: string;
  readonly message: string;
}

/** After this much JSON, other requests get a turn. */
export const LONG_TEXT = 2 ** 16;

/** Why an entry waits: to be sent, to be taken back, or because an earlier request is still sending it. */
export type Purpose = NonNullable<GroupRow['purpose']>;

export interface Wait {
  readonly outbox: number;
  readonly revision: number;
  readonly purpose: Purpose;
}

export interface Group {
  readonly statusId: string;
  readonly outcome: GroupRow['outcome'];
  readonly message: string;
  /** A pending group waits for the outbox, or for the review of the held object with this digest. */
  readonly wait?: Wait;
  readonly held?: string;
  readonly entries: readonly Entry[];
}

export interface WaitingGroup extends Wait {
  readonly key: number;
  readonly statusId: string;
  readonly account: string;
  /** The account's rights when it posted, as JSON. */
  readonly pusher: string;
  readonly entries: readonly Entry[];
}

export function detailOf(groupMessage: string, [id, version, note]: Entry): Detail {
  return { id, version, message: note ? `${groupMessage} ${note}`.trim() : groupMessage };
}

/** A status that is there already gains the groups, and is complete only if both are. */
export async function addStatus(
  tx: Db,
  status: PushTables['statuses'],
  groups: readonly Group[],
): Promise<void> {
  const both = 'case when statuses.completed_at is not null then excluded.completed_at end';
  await insertRows(tx, 'statuses', [status], `on conflict (id) do update set completed_at = ${both}`);
  await addGroups(tx, groups);
}

/** About how long a row of `statuses` is as a resource, where each entry has its names and its group's message. */
export const STATUS_BYTES = sql<number>`(
  select coalesce(sum(octet_length(entries) + size * (octet_length(message) + 30)), 0)
  from status_groups where status_id = statuses.id
)`;

/** `STATUS_BYTES` of a status, if this account posted it. */
export async function measureStatus(db: Db, id: string, account: string): Promise<number | undefined> {
  const status = await db
    .selectFrom('statuses')
    .select(STATUS_BYTES.as('size'))
    .where('id', '=', storable(id).toLowerCase())
    .where('account', '=', account)
    .executeTakeFirst();
  return status?.size;
}

/** A status, if this account posted it. One statement, so that a delivery cannot split the reading. */
export async function loadStatus(
  db: Db,
  id: string,
  account: string,
): Promise<{ requestedAt: number; groups: Group[] } | undefined> {
  const rows = await db
    .selectFrom('statuses')
    .leftJoin('status_groups as g', 'g.status_id', 'statuses.id')
    .select(['requested_at', 'outcome', 'message', 'entries'])
    .where('statuses.id', '=', storable(id).toLowerCase())
    .where('account', '=', account)
    .orderBy('g.key')
    .execute();
  const groups: Group[] = [];
  for (const { outcome, message, entries } of rows) {
    if (!outcome || !entries) continue;
    groups.push({ statusId: id, outcome, message: message ?? '', entries: JSON.parse(entries) });
    if (entries.length > LONG_TEXT) await setImmediate();
  }
  return rows[0] && { requestedAt: rows[0].requested_at, groups };
}

/** The groups that wait on an item, for changes up to `revision`, in runs of at most `entries`. There is always one. */
export async function* waitingOn(
  db: Db,
  outbox: number,
  revision: number,
  entries: number,
): AsyncGenerator<WaitingGroup[]> {
  const sizes = await db
    .selectFrom('status_groups')
    .select(['key', 'size'])
    .where('outbox', '=', outbox)
    .where('revision', '<=', revision)
    .orderBy('key')
    .execute();
  if (sizes.length === 0) yield [];
  for (const run of bySize(sizes, entries))
    yield readWaiting(
      db,
      outbox,
      run.map(({ key }) => key),
    );
}

async function readWaiting(db: Db, outbox: number, keys: readonly number[]): Promise<WaitingGroup[]> {
  const rows = await db
    .selectFrom('status_groups as g')
    .innerJoin('statuses', 'statuses.id', 'g.status_id')
    .select(['g.key', 'status_id as statusId', 'account', 'pusher', 'revision', 'purpose', 'entries'])
    .where(oneOf(db, 'g.key', keys))
    .orderBy('g.key')
    .execute();
  return rows.map((row) => ({
    ...row,
    outbox,
    revision: row.revision ?? 0,
    purpose: row.purpose ?? 'send',
    entries: JSON.parse(row.entries),
  }));
}

/** The groups that wait for the review of these objects. */
export async function waitingForReview(
  db: Db,
  digests: readonly string[],
): Promise<{ key: number; statusId: string; held: string; entries: Entry[] }[]> {
  const rows = await db
    .selectFrom('status_groups')
    .select(['key', 'status_id as statusId', 'held', 'entries'])
    .where(oneOf(db, 'held', digests))
    .where('held', 'is not', null)
    .execute();
  return rows.map((row) => ({ ...row, held: row.held ?? '', entries: JSON.parse(row.entries) }));
}

/** The ids of the objects that wait to be sent by this item, or by any batch of its owner's in its collection. */
export async function unsentIds(
  db: Db,
  { key, collection, owner }: { key: number; collection: number; owner: string },
): Promise<Set<string>> {
  const items = db
    .selectFrom('outbox')
    .select('key')
    .where('owner', '=', owner)
    .where('due_at', 'is not', null)
    .where('collection', '=', collection)
    .where('kind', '=', 'batch');
  const rows = await db
    .selectFrom('status_groups')
    .select('entries')
    .where((row) => row.or([row('outbox', '=', key), row('outbox', 'in', items)]))
    .where('purpose', '=', 'send')
    .execute();
  return new Set(rows.flatMap(({ entries }) => (JSON.parse(entries) as Entry[]).map(([id]) => id)));
}

/** Puts new groups in the place of waiting ones, and completes each status that has nothing left to wait for. */
export async function regroup(
  tx: Db,
  old: readonly Pick<WaitingGroup, 'key' | 'statusId'>[],
  groups: readonly Group[],
  now: number,
): Promise<void> {
  if (old.length === 0) return;
  const keys = old.map((group) => group.key);
  await tx
    .deleteFrom('status_groups')
    .where(oneOf(tx, 'key', keys))
    .execute();
  await addGroups(tx, groups);
  await tx
    .updateTable('statuses')
    .set({ completed_at: now })
    .where(oneOf(tx, 'id', [...new Set(old.map((group) => group.statusId))]))
    .where(({ not, exists, selectFrom }) =>
      not(
        exists(
          selectFrom('status_groups')
            .select('size')
            .whereRef('status_id', '=', 'statuses.id')
            .where('outcome', '=', 'pending'),
        ),
      ),
    )
    .execute();
}

async function addGroups(tx: Db, groups: readonly Group[]): Promise<void> {
  await insertRows(
    tx,
    'status_groups',
    groups.map(({ statusId, outcome, message, wait, held, entries }) => ({
      status_id: statusId,
      outcome,
      message: storable(message),
      outbox: wait?.outbox ?? null,
      revision: wait?.revision ?? null,
      purpose: wait?.purpose ?? null,
      held: held ?? null,
      size: entries.length,
      entries: JSON.stringify(entries),
    })),
  );
}
