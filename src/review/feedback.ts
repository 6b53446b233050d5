// Feedback counts by value, since the id that it names is often its sender's own.

import { clip } from '../formats/words.js';
import { markingOf } from '../ledger/reader.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { valuesOfIndicator, valuesOfObservable } from '../mapping/values/stix-values.js';
import type { TypedValue } from '../mapping/values/value.js';
import type { Feedback, Verdict } from '../stix/feedback.js';
import { isIdentifier, typeOfId } from '../stix/identifier.js';
import type { StixObject } from '../stix/object.js';
import { isObservableType } from '../stix/schemas/objects.js';
import { formatTimestamp } from '../stix/timestamp.js';
import { tlpRank } from '../stix/tlp.js';
import { groupBy, storable } from '../store/batch.js';
import type { Collection } from '../store/collections.js';
import { listCollections } from '../store/collections.js';
import { findVersions, readInBatches } from '../store/ledger/lookup.js';
import type { Reach } from '../store/review/feedback.js';
import {
  countOfFeedback,
  hasFeedback,
  reaches,
  saveFeedback,
  takeFeedback,
  takeWaitingFor,
} from '../store/review/feedback.js';
import { closeUnasked, openFalsePositives } from '../store/review/items.js';
import type { FeedbackRow } from '../store/schema/review.js';
import type { Db } from '../store/store.js';
import { valueKey } from '../values/key.js';
import { readTyped } from '../values/typed.js';

/** One opinion on a long list would otherwise open a review for each of its values. */
const MOST_VALUES = 100;
const MOST_ROWS_AT_ONCE = 250_000;
export const LONGEST_COMMENT = 1000;

interface Place {
  readonly tx: Db;
  readonly collection: Collection;
  readonly mappings: Mappings;
  readonly now: number;
}

/** One pushed object's feedback. */
export interface Said extends Feedback {
  readonly object: StixObject;
  readonly account: string;
  readonly rank: number;
  /** Of its own marking, and 0 for none. */
  readonly ownRank: number;
}

export interface FeedbackCall {
  readonly account: string;
  readonly reach: Reach;
  readonly value: string;
  readonly key: string;
  readonly verdict: Verdict;
  readonly comment: string;
}

type Named = Pick<TypedValue, 'key' | 'value'>;
const UNKNOWN: readonly Named[] = [{ key: '', value: '' }];

/** An account's calls of one day on one value share a row, so that a busy firewall cannot fill the disk. */
export async function recordCall(
  tx: Db,
  { reach, comment, ...call }: FeedbackCall,
  now: number,
): Promise<void> {
  const isSeen = call.verdict === 'seen';
  const id = isSeen ? `seen ${formatTimestamp(now).slice(0, 10)}` : call.verdict;
  await save(
    tx,
    [
      {
        ...call,
        id,
        target: '',
        value: storable(call.value),
        count:
          1 +
          (isSeen ? await countOfFeedback(tx, { account: call.account, id, target: '', key: call.key }) : 0),
        at: now,
        received_at: now,
        comment: storable(comment),
        collection: null,
        tlp_rank: 0,
        own_rank: 0,
        reach: JSON.stringify(reach),
        review: call.verdict === 'false-positive' ? 'open' : null,
      },
    ],
    now,
  );
}

/**
 * Counts these in place of what the earlier versions in `replaced` said. Returns those that are about too many values.
 * Throws `RangeError` for too much at once.
 */
export async function recordFeedback(
  place: Place,
  reach: Reach,
  said: readonly Said[],
  replaced: readonly { account: string; id: string }[],
): Promise<Set<Said>> {
  const { tx, collection, mappings, now } = place;
  const decided = new Map<string, FeedbackRow['review']>();
  for (const [account, own] of groupBy(replaced, (each) => each.account)) {
    for (const { id, key, review } of await forgetFeedback(
      tx,
      account,
      own.map(({ id }) => id),
    ))
      if (review === 'approved' || review === 'rejected') decided.set(`${account} ${id} ${key}`, review);
  }
  const targets = await valuesOfTargets(place, reach, said);
  const rows: FeedbackRow[] = [];
  const tooWide = new Set<Said>();
  for (const each of said) {
    const { object, account, verdict, targetName } = each;
    const isBenign = object.type === 'indicator';
    const about = each.targets.filter(mayNameValues).flatMap((target) => {
      const values = isBenign
        ? valuesOfIndicator(mappings, object)
        : (targets.get(target) ?? valuesOfName(targetName));
      return values
        .slice(0, MOST_VALUES + 1)
        .map(({ key, value }) => ({ target, key, value: storable(value) }));
    });
    if (about.length > MOST_VALUES) tooWide.add(each);
    for (const named of tooWide.has(each) ? [] : about) {
      // A partner's list of what is harmless concerns a reviewer only where something says to block it.
      const review = decided.get(`${account} ${object.id} ${named.key}`) ?? (isBenign ? 'dormant' : 'open');
      rows.push({
        ...named,
        account,
        id: object.id,
        verdict,
        count: Math.min(each.count, 1e9),
        at: Math.min(Math.round(each.at), now),
        received_at: now,
        comment: storable(clip(each.comment, LONGEST_COMMENT)),
        collection: collection.key,
        tlp_rank: each.rank,
        own_rank: each.ownRank,
        reach: JSON.stringify(reach),
        review: verdict === 'false-positive' ? review : null,
      });
    }
    if (rows.length > MOST_ROWS_AT_ONCE)
      throw new RangeError(
        `The body gives feedback on more than ${MOST_ROWS_AT_ONCE} values. Send it in parts.`,
      );
  }
  await save(tx, rows, now);
  return tooWide;
}

/** Takes back what an account said in these objects, or in some of any. A review that nobody asks for any more closes. */
export async function forgetFeedback(
  tx: Db,
  account: string,
  which: Parameters<typeof takeFeedback>[2],
): Promise<FeedbackRow[]> {
  if (!(await hasFeedback(tx, { account }))) return [];
  const rows = await takeFeedback(tx, account, which);
  await closeUnasked(
    tx,
    rows.flatMap(({ key, review }) => (review === 'open' ? key : [])),
  );
  return rows;
}

/** Counts the feedback that has waited for these objects. */
export async function resolveWaiting(
  { tx, collection, mappings, now }: Place,
  objects: readonly StixObject[],
  rankOf: (id: string) => number,
): Promise<void> {
  if (objects.length === 0 || !(await hasFeedback(tx, { key: '' }))) return;
  const byId = new Map(objects.filter(({ id }) => mayNameValues(id)).map((object) => [object.id, object]));
  const rows = (await takeWaitingFor(tx, [...byId.keys()])).flatMap((row) => {
    const object = byId.get(row.target);
    if (!object || !reaches(JSON.parse(row.reach), collection, rankOf(object.id))) return row;
    const values = valuesNamedBy(mappings, object);
    return values.length > MOST_VALUES
      ? []
      : values.map(({ key, value }) => ({ ...row, key, value: storable(value) }));
  });
  await save(tx, rows, now);
}

async function save(tx: Db, rows: readonly FeedbackRow[], now: number): Promise<void> {
  await saveFeedback(tx, rows);
  await openFalsePositives(
    tx,
    rows.flatMap(({ key, review }) => (key && review === 'open' ? key : [])),
    now,
  );
}

function mayNameValues(id: string): boolean {
  return isIdentifier(id) && (typeOfId(id) === 'indicator' || isObservableType(typeOfId(id)));
}

function valuesNamedBy(mappings: Mappings, object: StixObject): Named[] {
  return (object.type === 'indicator' ? valuesOfIndicator : valuesOfObservable)(mappings, object);
}

function valuesOfName(name: string | undefined): readonly Named[] {
  const readings = readTyped(clip(name ?? '', 8192));
  const value = readings.length === 1 && readings[0]?.value;
  return value ? [{ key: valueKey(value), value }] : UNKNOWN;
}

/** A target may be in any collection within reach: a partner sights the copy that it polled from a view. */
async function valuesOfTargets(
  { tx, collection: home, mappings }: Place,
  reach: Reach,
  said: readonly Said[],
): Promise<Map<string, Named[]>> {
  const found = new Map<string, Named[]>();
  const wanted = new Set(
    said.flatMap(({ object, targets }) => (object.type === 'indicator' ? [] : targets.filter(mayNameValues))),
  );
  const others = wanted.size > 0 ? (await listCollections(tx)).filter(({ key }) => key !== home.key) : [];
  // The bridge's own first: anyone can push another pattern under the id of a view's copy.
  for (const isOwn of [true, false]) {
    for (const collection of [home, ...others].filter((each) => wanted.size > 0 && reaches(reach, each, 0))) {
      const heads = [...(await findVersions(tx, collection.key, [...wanted])).values()]
        .flatMap((versions) => versions.slice(-1))
        .filter((head) => (head.owner === null) === isOwn)
        .filter(
          (head) =>
            head.owner === said[0]?.account ||
            reaches(reach, collection, tlpRank(markingOf(head, collection))),
        );
      for await (const versions of readInBatches(tx, heads)) {
        for (const { id, json } of versions) {
          found.set(id, valuesNamedBy(mappings, JSON.parse(json)));
          wanted.delete(id);
        }
      }
    }
  }
  return found;
}
