import { sql } from 'kysely';
import type { StixObject } from '../../stix/object.js';
import { formatTimestamp, timestampKey } from '../../stix/timestamp.js';
import { bulkInsert, insertRows, isPostgres, oneOf } from '../batch.js';
import type { LedgerRow } from '../schema/core.js';
import type { Db } from '../store.js';
import { takeDates } from './dates.js';
import { gateBit, type MarkingRank } from './gate.js';
import { findVersions, type VersionHead } from './lookup.js';
import { termsOf } from './terms.js';

export interface NewVersion {
  object: StixObject;
  /** The text to serve. Default: the object, stringified. */
  json?: string | undefined;
  /** A timestamp. Default: `modified`, else `created`, else now. */
  version?: string;
  /** Null when unmarked: it then follows the collection's default. */
  tlpRank: MarkingRank;
  /** The account that the object belongs to; null for the bridge's own. */
  owner: string | null;
}

/**
 * Adds versions in the order given, and returns each one's date. An id may repeat, and an older version may
 * follow a newer; an id and version that are already stored fail the transaction. A withheld object stays withheld.
 * `known` saves a lookup where the caller has just had `findVersions` of these ids.
 */
export async function appendVersions(
  tx: Db,
  collection: number,
  versions: readonly NewVersion[],
  now: number,
  known?: ReadonlyMap<string, VersionHead[]>,
): Promise<number[]> {
  if (versions.length === 0) return [];
  const dateAt = await takeDates(tx, versions.length, now);
  const rows = versions.map((version, index) => toRow(collection, version, dateAt(index), now));

  const newestGiven = new Map<string, LedgerRow>();
  for (const row of rows) {
    if (row.version_key > (newestGiven.get(row.id)?.version_key ?? '')) newestGiven.set(row.id, row);
  }
  const stored = known ?? (await findVersions(tx, collection, [...newestGiven.keys()]));

  const overtaken: { versions: VersionHead[]; rank: MarkingRank }[] = [];
  for (const row of rows) {
    const given = newestGiven.get(row.id) ?? row;
    const earlier = stored.get(row.id);
    const before = earlier?.at(-1);
    const storedStands = before !== undefined && before.versionKey > given.version_key;
    row.gate |= gateBit(storedStands ? before.tlpRank : given.tlp_rank);
    row.withheld = Number(before?.withheld ?? false);
    if (storedStands || row !== given) row.superseded_at = now;
    else if (earlier) overtaken.push({ versions: earlier, rank: row.tlp_rank });
  }

  const superseded = overtaken.flatMap((object) => object.versions.at(-1)?.dateAdded ?? []);
  if (superseded.length > 0) {
    await tx
      .updateTable('ledger')
      .set({ superseded_at: now })
      .where(oneOf(tx, 'date_added', superseded))
      .execute();
    await regate(tx, overtaken);
  }
  await insertRows(tx, 'ledger', rows);

  await indexTerms(tx, collection, versions, dateAt);
  return rows.map((row) => row.date_added);
}

/** One statement, term by term: binding each of these small rows would cost more than storing it. */
async function indexTerms(
  tx: Db,
  collection: number,
  versions: readonly NewVersion[],
  dateAt: (index: number) => number,
): Promise<void> {
  const first = dateAt(0);
  const offsets = new Map<string, number[]>();
  versions.forEach(({ object, tlpRank }, index) => {
    for (const term of termsOf(object, tlpRank)) {
      const known = offsets.get(term);
      if (known) known.push(dateAt(index) - first);
      else offsets.set(term, [dateAt(index) - first]);
    }
  });
  const items = sql.raw(isPostgres(tx) ? 'json_array_elements_text' : 'json_each');
  await sql`${sql.raw(bulkInsert(tx))} ledger_terms (collection, term, date_added)
    select ${collection}, terms.key, ${first} + cast(offsets.value as bigint)
    from json_each(${JSON.stringify(Object.fromEntries(offsets))}) as terms, ${items}(terms.value) as offsets
  `.execute(tx);
}

/** Brings the gates of stored versions in line with the rank of their object's new newest version. */
export async function regate(
  tx: Db,
  objects: readonly { versions: readonly VersionHead[]; rank: MarkingRank }[],
): Promise<void> {
  const datesByGate = new Map<number, number[]>();
  for (const { versions, rank } of objects) {
    for (const version of versions) {
      const gate = gateBit(version.tlpRank) | gateBit(rank);
      if (gate === version.gate) continue;
      const dates = datesByGate.get(gate) ?? [];
      dates.push(version.dateAdded);
      datesByGate.set(gate, dates);
    }
  }
  for (const [gate, dates] of datesByGate) {
    await tx
      .updateTable('ledger')
      .set({ gate })
      .where(oneOf(tx, 'date_added', dates))
      .execute();
  }
}

function toRow(collection: number, given: NewVersion, dateAdded: number, now: number): LedgerRow {
  const { object } = given;
  const json = given.json ?? JSON.stringify(object);
  const dated = object.modified ?? object.created;
  const version = given.version ?? (typeof dated === 'string' ? dated : formatTimestamp(now));
  return {
    date_added: dateAdded,
    collection,
    id: object.id,
    type: object.type,
    version,
    version_key: timestampKey(version),
    superseded_at: null,
    withheld: 0,
    tlp_rank: given.tlpRank,
    gate: gateBit(given.tlpRank),
    confidence: Number.isSafeInteger(object.confidence) ? Number(object.confidence) : null,
    revoked: Number(object.revoked === true),
    owner: given.owner,
    size: Buffer.byteLength(json),
    json,
  };
}
