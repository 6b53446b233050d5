import { maySeeUnmarked } from '../../access/clearance.js';
import type { ListName } from '../../formats/lists/catalogue.js';
import { describeList, LISTS } from '../../formats/lists/catalogue.js';
import { MISP_FEED, MISP_TYPES } from '../../formats/misp/feed.js';
import { guardOnCopy } from '../../ledger/weights.js';
import { formatTimestamp } from '../../stix/timestamp.js';
import { tlpOfRank } from '../../stix/tlp.js';
import { groupBy } from '../../store/batch.js';
import type { Collection } from '../../store/collections.js';
import { isWithinCeiling } from '../../store/ledger/gate.js';
import { findVersions } from '../../store/ledger/lookup.js';
import type { IndexedMention } from '../../store/ledger/values.js';
import { listFetches } from '../../store/lists/fetches.js';
import type { FetchRow } from '../../store/schema/lists.js';
import { findWithdrawal } from '../../store/suppressions/withdrawals.js';
import { standingOf } from '../../values/standing.js';
import type { Inquiry } from './finding.js';

const MOST_INDICATORS = 200;

/** What the lists of one collection do with a value. */
export interface Listing {
  readonly collection: string;
  /** Those that hold it for a caller who may see it, unless a `limit` or a `min-confidence` cuts it off. */
  readonly files: readonly string[];
  /** The lists of its kind whose consumers cannot express it. */
  readonly droppedFrom: readonly string[];
  /** Why none holds it. */
  readonly reason: string | null;
}

/** An account's last fetch of a list that held a value which has been withdrawn since. */
export interface ListFetch {
  readonly account: string;
  readonly collection: string;
  readonly file: string;
  readonly fetchedAt: string;
  /** `holds`: it has not fetched the list since the withdrawal. `may-hold`: nor has it, and its list has a limit. */
  readonly state: 'holds' | 'may-hold' | 'fetched-since';
}

function listsFor(
  { rules }: Pick<Inquiry, 'rules'>,
  { type, value }: IndexedMention,
): { taking: ListName[]; dropping: ListName[] } {
  const syntax = rules.mappings.typesByName.get(type ?? '')?.syntax ?? 'text';
  const ofKind = LISTS.filter(({ format }) => format.syntaxes?.includes(syntax) ?? true);
  const dropping = ofKind.filter(({ format }) => format.spell(value, syntax) === undefined);
  const feed = MISP_TYPES[type ?? ''] ? [{ file: MISP_FEED, profile: undefined }] : [];
  return { taking: [...ofKind.filter((list) => !dropping.includes(list)), ...feed], dropping };
}

/** For each collection that is served, and in which an object names the value. */
export function listingsOf(
  inquiry: Pick<Inquiry, 'mentions' | 'rules' | 'block' | 'key' | 'now'>,
  served: ReadonlyMap<number, Collection>,
): Listing[] {
  const { mentions, rules, block, key, now } = inquiry;
  return [...groupBy(mentions, (each) => each.collection)].flatMap(([at, all]) => {
    const collection = served.get(at);
    if (!collection) return [];
    const guard = collection.kind === 'view' ? guardOnCopy(rules, collection, key) : undefined;
    const own = all.filter(({ withheld }) => !withheld).map((each) => (guard ? { ...each, guard } : each));
    const { state, grounds, reasons } = standingOf(own, block, now);
    const lists = state === 'active' && grounds[0] ? listsFor(inquiry, grounds[0]) : undefined;
    const why = state === 'unknown' ? 'What names it is withheld.' : reasons[0];
    return {
      collection: collection.alias,
      files: lists?.taking.filter(({ profile }) => !profile).map(describeList) ?? [],
      droppedFrom: lists?.dropping.map(describeList) ?? [],
      reason: lists ? null : (why ?? null),
    };
  });
}

/** Who may still be blocking a withdrawn value, judged from its indicators as they last stood. */
export async function fetchesOfWithdrawn(inquiry: Inquiry): Promise<ListFetch[]> {
  const { db, block, mentions, collections, clearance } = inquiry;
  const withdrawal =
    block?.origin === 'withdrawn' && maySeeUnmarked(clearance) && (await findWithdrawal(db, block.entry));
  if (!withdrawal) return [];
  const { withdrawnAt } = withdrawal;
  const fetches = await listFetches(db);
  const found = new Map<FetchRow, ListFetch>();
  const indicators = mentions
    .filter(({ role, guard }) => role === 'indicated' && !guard)
    .slice(-MOST_INDICATORS);
  const arrivals = new Map<IndexedMention, number>();
  for (const mention of indicators) {
    if (collections.some(({ key, kind }) => key === mention.collection && kind === 'view')) continue;
    const [first] = (await findVersions(db, mention.collection, [mention.id])).get(mention.id) ?? [];
    arrivals.set(mention, (first?.dateAdded ?? 0) / 1000);
  }
  for (const mention of indicators) {
    const collection = collections.find(({ key }) => key === mention.collection);
    // One that was revoked before, or that came after, was not taken off a list by the withdrawal.
    if (!collection || mention.revoked !== mention.dateAdded / 1000 >= withdrawnAt) continue;
    // A view keeps no earlier version, and got the value when its sources did.
    const arrivedAt =
      collection.kind === 'view' ? Math.min(...arrivals.values()) : (arrivals.get(mention) ?? 0);
    const lists = listsFor(inquiry, mention).taking;
    for (const fetch of fetches) {
      const { file, profile, fetched_at: at } = fetch;
      const wasOnIt =
        fetch.collection_id === collection.id &&
        lists.some((list) => list.file === file && (list.profile ?? '') === profile) &&
        isWithinCeiling(mention, tlpOfRank(fetch.max_tlp), collection.settings.defaultTlp) &&
        (mention.confidence ?? 0) >= fetch.min_confidence &&
        at >= Math.floor(arrivedAt) &&
        (mention.revoked || Math.min(at, withdrawnAt) < mention.until);
      if (!wasOnIt) continue;
      const state = at > withdrawnAt ? 'fetched-since' : fetch.is_limited ? 'may-hold' : 'holds';
      found.set(fetch, {
        account: fetch.account,
        collection: collection.alias,
        file: describeList({ file, profile }),
        fetchedAt: formatTimestamp(at),
        state,
      });
    }
  }
  return [...found.values()];
}

export function describeListing({ files, droppedFrom, reason }: Listing): string {
  if (reason) return `In none. ${reason}`;
  const names = files.map((file) => (file === MISP_FEED ? 'the MISP feed' : file));
  return `In ${names.join(', ')}.${droppedFrom.length > 0 ? ` These cannot express it: ${droppedFrom.join(', ')}.` : ''}`;
}

export function describeFetch({ account, collection, file, fetchedAt, state }: ListFetch): string {
  const verdict = {
    holds: 'before the withdrawal, and so still has the value',
    'may-hold': 'before the withdrawal, and so has the value if it was within the limit',
    'fetched-since': 'after the withdrawal',
  }[state];
  return `${account} last fetched ${collection}/${file} at ${fetchedAt}, ${verdict}.`;
}
