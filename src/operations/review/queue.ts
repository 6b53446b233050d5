import type { Clearance } from '../../access/clearance.js';
import { mayManage, overseesAll } from '../../access/clearance.js';
import { keptMappings } from '../../config/kept.js';
import { UserError } from '../../errors/user-error.js';
import { clip } from '../../formats/words.js';
import { followFeedback } from '../../review/follow-feedback.js';
import type { StixObject } from '../../stix/object.js';
import { formatTimestamp } from '../../stix/timestamp.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { tlpOfRank, tlpRank } from '../../stix/tlp.js';
import type { Contributors } from '../../store/accounts/contributors.js';
import { attributionOf, loadContributors } from '../../store/accounts/contributors.js';
import { groupBy } from '../../store/batch.js';
import type { Collection } from '../../store/collections.js';
import { listCollections } from '../../store/collections.js';
import { hasFeedback, openReports } from '../../store/review/feedback.js';
import type { HeldHead } from '../../store/review/held.js';
import { readHeld, waitingBy } from '../../store/review/held.js';
import type { Item } from '../../store/review/items.js';
import { listItems } from '../../store/review/items.js';
import type { FeedbackRow } from '../../store/schema/review.js';
import type { Db } from '../../store/store.js';
import type { Context } from '../operation.js';
import { currentIndex } from '../operation.js';
import { valuesInCharge } from './charge.js';

const VALUES_SHOWN = 1000;

export type ItemKind = Item['kind'];

export interface ReviewItem {
  readonly id: string;
  readonly kind: ItemKind;
  readonly openedAt: string;
  /** The first thousand. */
  readonly values: readonly string[];
  /** Who sent or reported it. */
  readonly accounts: readonly string[];
  /** The guards on a submission, or the comments on a false positive. */
  readonly notes: readonly string[];
  /** Of a submission, as are `objects` and `tlp`. */
  readonly collection: string | null;
  readonly objects: number | null;
  readonly tlp: TlpLevel | null;
}

/** An item with what waits in it: held objects, or the reports of a false positive. */
export interface OpenItem extends Item {
  readonly home: Collection | undefined;
  readonly held: readonly HeldHead[];
  readonly reports: readonly FeedbackRow[];
}

/**
 * A submission is for those who manage its collection. A false positive may concern any, so it is for an operator who
 * reads all, and for those who manage every collection that holds the value or a report of it.
 */
export async function openItems(
  db: Db,
  operator: Clearance,
  which?: Parameters<typeof listItems>[1],
): Promise<OpenItem[]> {
  const items = await listItems(db, which);
  const collections = await listCollections(db);
  const held = groupBy(
    await waitingBy(
      db,
      'item',
      items.map(({ id }) => id),
    ),
    ({ item }) => item,
  );
  const reports = groupBy(
    await openReports(
      db,
      items.flatMap(({ value_key }) => value_key ?? []),
    ),
    ({ key }) => key,
  );
  const inCharge = overseesAll(operator)
    ? undefined
    : await valuesInCharge(db, operator, [...reports.keys()]);
  const isWithinReach = ({ collection, tlp_rank }: FeedbackRow): boolean =>
    collection === null ||
    (tlp_rank <= tlpRank(operator.maxTlp) &&
      collections.some((each) => each.key === collection && mayManage(operator, each)));
  return items
    .map((item) => ({
      ...item,
      home: collections.find(({ key }) => key === item.collection),
      held: held.get(item.id) ?? [],
      reports: reports.get(item.value_key ?? '') ?? [],
    }))
    .filter(({ home, held, value_key, reports }) =>
      home
        ? mayManage(operator, home) && tlpRank(strictestOf(held)) <= tlpRank(operator.maxTlp)
        : !inCharge || (inCharge.has(value_key ?? '') && reports.every(isWithinReach)),
    );
}

function strictestOf(held: readonly HeldHead[]): TlpLevel {
  return tlpOfRank(held.reduce((rank, row) => Math.max(rank, row.tlp_rank), 0));
}

export function shownItem(
  { id, kind, opened_at, pusher, home, held, reports }: OpenItem,
  contributors: Contributors,
): ReviewItem {
  const distinct = (texts: readonly string[], most: number): string[] =>
    [...new Set(texts.filter(Boolean))].slice(0, most);
  const nameOf = (account: string): string =>
    attributionOf(contributors, account) ?? JSON.parse(pusher ?? '{}').name ?? 'a user of the service';
  return {
    id,
    kind,
    openedAt: formatTimestamp(opened_at),
    values: distinct(
      [
        ...held.flatMap(({ value_keys }) => JSON.parse(value_keys)),
        ...reports.slice(0, 1).map(({ value }) => value),
      ],
      VALUES_SHOWN,
    ),
    accounts: distinct(
      [...held.slice(0, 1), ...reports].map(({ account }) => nameOf(account)),
      VALUES_SHOWN,
    ),
    notes: distinct([...held.map(({ why }) => why), ...reports.map(({ comment }) => comment)], 10),
    collection: home?.alias ?? null,
    objects: home ? held.length : null,
    tlp: home ? strictestOf(held) : null,
  };
}

/** The oldest first. */
export async function listReview(context: Context): Promise<ReviewItem[]> {
  const { store, operator } = context;
  await catchUp(context);
  const contributors = await loadContributors(store.read);
  return (await openItems(store.read, operator)).map((item) => shownItem(item, contributors));
}

/** The value index may be a moment behind. It says whose a false positive is, and opens the review of a benign indicator. */
export async function catchUp(context: Context): Promise<void> {
  const hasDormant = await hasFeedback(context.store.read, { review: 'dormant' });
  if (hasDormant || !overseesAll(context.operator)) await currentIndex(context);
  if (hasDormant) await followFeedback({ ...context, mappings: await keptMappings(context.store.read) });
}

export interface HeldObject {
  readonly object: StixObject;
  readonly tlp: TlpLevel;
  readonly why: string;
}

/** One item in full, or with those of its objects that `choose` picks. */
export async function showReview(
  { store: { read: db }, operator }: Context,
  id: string,
  choose = (all: readonly HeldHead[]): readonly HeldHead[] => all,
): Promise<ReviewItem & { held: HeldObject[] }> {
  const [item] = await openItems(db, operator, { ids: [id.trim().toLowerCase()] });
  if (!item) throw notWaiting(id);
  const rows = await readHeld(
    db,
    choose(item.held).map(({ digest }) => digest),
  );
  const held = rows.map(({ json, tlp_rank, why }) => ({
    object: JSON.parse(json),
    tlp: tlpOfRank(tlp_rank),
    why,
  }));
  return { ...shownItem(item, await loadContributors(db)), held };
}

export function notWaiting(id: string): UserError {
  return new UserError(
    `Nothing waits for review under ${JSON.stringify(clip(id, 100))}. It may have been decided. See: review list`,
    'not-found',
  );
}
