import { hash } from 'node:crypto';
import { SECOND } from '../clock/duration.js';
import type { Candidate } from '../intake/candidates.js';
import { candidateOf } from '../intake/candidates.js';
import { identityIdOf } from '../mapping/publish/identity.js';
import { idOfSubject, markingOfRank, nextStamp, renderVersion } from '../mapping/publish/version.js';
import type { Mappings } from '../mapping/tables/mappings.js';
import { validUntil } from '../mapping/values/lifetime.js';
import type { TypedValue } from '../mapping/values/value.js';
import { patternOfValue } from '../mapping/values/value.js';
import { formatTimestamp } from '../stix/timestamp.js';
import type { TlpLevel } from '../stix/tlp.js';
import { tlpRank } from '../stix/tlp.js';
import { LAST_INSTANT } from '../stix/validity.js';
import { slices } from '../store/batch.js';
import type { Collection } from '../store/collections.js';
import { bySize } from '../store/ledger/allowance.js';
import { findNewest } from '../store/ledger/lookup.js';
import type { SourceItemRow } from '../store/schema/polled.js';
import { findSourceItems, liveItems, saveSourceItems } from '../store/sources/items.js';
import type { Filling, Step } from './filling.js';

// Lists and MISP feeds have no STIX of their own, so the source is the author of their objects. It remembers a digest
// of each, and writes only what differs.

const ITEMS_AT_ONCE = 4000;
/** In a window, a value that is listed again gets a new version once this share of its lifetime has passed. */
const RENEWAL_SHARE = 0.1;

/** What is said of an item. Many share one. */
export interface Claim {
  readonly confidence?: number | undefined;
  readonly labels?: readonly string[] | undefined;
  readonly description?: string | undefined;
  readonly validFrom?: number | undefined;
  readonly validUntil?: number | undefined;
  readonly tlp?: TlpLevel | undefined;
}

/** One value that a source lists, kept under its key. Those that are their own keys can share one. */
export interface Item {
  /** A row of the indicator type table, or `vulnerability`. */
  readonly type: string;
  /** Where it differs from the key. */
  readonly value?: string;
  readonly claim: Claim;
}

/** An object to publish, less its id and version. */
export interface Wanted {
  readonly subject: string;
  readonly type: string;
  readonly digest: string;
  readonly content: Readonly<Record<string, unknown>>;
  readonly tlp: TlpLevel | undefined;
  readonly values?: readonly TypedValue[];
  readonly until?: number | undefined;
}

export const digestOf = (data: unknown): string => hash('sha1', JSON.stringify(data), 'base64').slice(0, 11);

export const idOfItem = ({ id }: Collection, { type, subject, generation }: SourceItemRow): string =>
  idOfSubject(type, id, subject, generation);

/**
 * Publishes those of `items` that are new or differ, and empties the map. Their subjects are `prefix` and their keys.
 * Resolves to the subjects under that prefix that are live and no longer listed, and to how many were live.
 */
export async function publishItems(
  filling: Filling,
  prefix: string,
  items: Map<string, Item>,
): Promise<{ absent: string[]; served: number }> {
  const { mappings, clock } = filling.parts;
  const isWindow = filling.settings.mode === 'window';
  const now = clock.now();
  const digests = new Map<string, { claim: Claim; digest: string }>();
  function digest({ type, claim }: Item): string {
    let last = digests.get(type);
    if (last?.claim !== claim) last = { claim, digest: digestOf([type, claim, isWindow]) };
    digests.set(type, last);
    return last.digest;
  }
  const endOf = ({ type, claim }: Item): number | undefined =>
    claim.validUntil ?? (isWindow && type !== 'vulnerability' ? validUntil(mappings, type, now) : undefined);

  const absent: string[] = [];
  let served = 0;
  for await (const live of liveItems(filling.db, filling.collection.key, prefix)) {
    served += live.length;
    for (const [subject, stored, until] of live) {
      const key = subject.slice(prefix.length);
      const item = items.get(key);
      if (!item) absent.push(subject);
      else if (digest(item) === stored) {
        const end = endOf(item) ?? 0;
        if (until === null || end - until <= Math.max(end - now, 0) * RENEWAL_SHARE) items.delete(key);
      }
    }
  }

  // In order, so that each transaction touches few pages of the indexes.
  for (const keys of slices([...items.keys()].sort(), ITEMS_AT_ONCE)) {
    const wanted = keys.flatMap((key): Wanted[] => {
      const item = items.get(key);
      items.delete(key);
      return item
        ? [
            {
              subject: prefix + key,
              digest: digest(item),
              ...objectOf(mappings, key, item, endOf(item), now),
            },
          ]
        : [];
    });
    for (const some of bySize(
      wanted.map((each) => ({ each, size: String(each.content.description ?? '').length })),
    ))
      await filling.write((step) =>
        publish(
          step,
          some.map(({ each }) => each),
        ),
      );
  }
  return { absent, served };
}

function objectOf(
  mappings: Mappings,
  key: string,
  item: Item,
  until: number | undefined,
  now: number,
): Omit<Wanted, 'subject' | 'digest'> {
  const { type, value = key, claim } = item;
  const { confidence, labels, description, validFrom = now, tlp } = claim;
  const common = { name: value, ...(description && { description }), ...(labels?.length && { labels }) };
  if (type === 'vulnerability')
    return {
      type,
      tlp,
      content: { ...common, external_references: [{ source_name: 'cve', external_id: value }] },
    };
  const end = until === undefined ? undefined : Math.min(Math.max(until, SECOND), LAST_INSTANT);
  const content = {
    ...common,
    indicator_types: ['malicious-activity'],
    pattern: patternOfValue(mappings, { type, value }),
    pattern_type: 'stix',
    valid_from: formatTimestamp(Math.min(Math.max(validFrom, 0), (end ?? LAST_INSTANT) - SECOND)),
    ...(end !== undefined && { valid_until: formatTimestamp(end) }),
    ...(confidence !== undefined && { confidence }),
  };
  return { type: 'indicator', tlp, content, until: end, values: [{ type, value, key }] };
}

/** Issues a version of each, under a new id where the last was revoked. */
export async function publish({ scope, admit }: Step, wanted: readonly Wanted[]): Promise<void> {
  const { tx, collection, pusher, mappings, now } = scope;
  const known = await findSourceItems(
    tx,
    collection.key,
    wanted.map(({ subject }) => subject),
  );
  const author = identityIdOf(collection);
  const liveIds = [...known.values()].flatMap((row) =>
    row.digest === null ? [] : idOfItem(collection, row),
  );
  const markings = new Map(
    [...new Set(wanted.flatMap(({ tlp }) => tlp ?? []))].map((tlp) => [
      tlp,
      markingOfRank(mappings, tlpRank(tlp)),
    ]),
  );
  const stored = await findNewest(tx, collection.key, [
    author,
    ...liveIds,
    ...[...markings.values()].map(({ id }) => id),
  ]);
  const identity = renderVersion(
    { type: 'identity', id: author, created: now, modified: now },
    { name: pusher.name, identity_class: 'system' },
  );
  const lacking = [identity, ...markings.values()].filter(({ id }) => !stored.has(id));
  if (lacking.length > 0)
    await admit(
      lacking.map((object) => candidateOf(mappings, JSON.stringify(object))),
      { trusted: true },
    );

  const rows: SourceItemRow[] = [];
  const candidates = wanted.map(({ subject, type, digest, content, tlp, values = [], until }): Candidate => {
    const before = known.get(subject);
    const generation = (before?.generation ?? 0) + (before?.digest ? 0 : 1);
    const row = {
      collection: collection.key,
      subject,
      type,
      generation,
      digest,
      at: until ?? null,
      seen: null,
    };
    rows.push(row);
    const id = idOfItem(collection, row);
    const earlier = stored.get(id);
    const stamp = earlier
      ? nextStamp(JSON.parse(earlier.json), now)
      : { type, id, created: now, modified: now };
    const object = renderVersion(stamp, {
      created_by_ref: author,
      ...content,
      ...(tlp && { object_marking_refs: [markings.get(tlp)?.id] }),
    });
    return { object, exactJson: undefined, version: String(object.modified), values, note: undefined };
  });
  await admit(candidates);
  await saveSourceItems(tx, rows);
}

export async function endItems(filling: Filling, subjects: readonly string[]): Promise<void> {
  for (const some of slices(subjects))
    await filling.write(async ({ scope: { tx, collection }, end }) => {
      const rows = [...(await findSourceItems(tx, collection.key, some)).values()].filter(
        ({ digest }) => digest !== null,
      );
      await end(rows.map((row) => idOfItem(collection, row)));
      await saveSourceItems(
        tx,
        rows.map((row) => ({ ...row, digest: null, at: null })),
      );
    });
}

export async function endAllItems(filling: Filling): Promise<void> {
  for await (const live of liveItems(filling.db, filling.collection.key))
    await endItems(
      filling,
      live.map(([subject]) => subject),
    );
}

export function* valuesOfItems(items: ReadonlyMap<string, Item>): Iterable<{ type: string; value: string }> {
  for (const [key, { type, value = key }] of items) yield { type, value };
}
