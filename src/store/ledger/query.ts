import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { StixObject } from '../../stix/object.js';
import type { TlpLevel } from '../../stix/tlp.js';
import { oneOf } from '../batch.js';
import type { Db } from '../store.js';
import { barredBits } from './gate.js';
import { namedVersionKeys, type VersionSelector } from './selector.js';

/** Which served versions of a collection are wanted. Every part must hold. */
export interface LedgerQuery {
  collection: number;
  ceiling: TlpLevel;
  defaultTlp: TlpLevel;
  versions: VersionSelector;
  ids?: readonly string[];
  types?: readonly string[];
  /** Leaves out the indicators that are revoked, or expired at this time. */
  liveAt?: number | undefined;
  test?: (object: StixObject) => boolean;
  /** Lists of index terms. Whatever passes `test` has a term from each list, so they spare a scan. */
  terms?: readonly (readonly string[])[];
  /** Keys of the value index. Whatever passes `test` has one of them, once the index has reached it. */
  keys?: readonly string[] | undefined;
}

/** All of a query that SQL can decide, about the table `ledger`. */
export function conditionOf(db: Db, query: LedgerQuery): RawBuilder<SqlBool> {
  const conditions = [sql`withheld = 0`];
  const barred = barredBits(query.ceiling, query.defaultTlp);
  if (barred !== 0) conditions.push(sql`(gate & ${barred}) = 0`);
  if (query.types) conditions.push(oneOf(db, 'type', query.types));
  if (!query.versions.includes('all')) conditions.push(versionCondition(db, query.versions, barred));
  return sql`${sql.join(conditions, sql` and `)}`;
}

function versionCondition(db: Db, selector: VersionSelector, barred: number): RawBuilder<SqlBool> {
  const options = [];
  if (selector.includes('last')) options.push(sql`superseded_at is null`);
  if (selector.includes('first')) {
    options.push(sql`not exists (
      select 1 from ledger as earlier
      where earlier.collection = ledger.collection and earlier.id = ledger.id
        and earlier.version_key < ledger.version_key and (earlier.gate & ${barred}) = 0
    )`);
  }
  const keys = namedVersionKeys(selector);
  if (keys.length > 0) options.push(oneOf(db, 'version_key', keys));
  return sql`(${sql.join(options, sql` or `)})`;
}

/** The date, to order by. The addition keeps the planner on the index of ids. */
export function orderOf(query: LedgerQuery): RawBuilder<number> {
  return query.ids ? sql`date_added + 0` : sql`date_added`;
}
