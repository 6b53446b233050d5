import { randomUUID } from 'node:crypto';
import type { SuppressionOrigin } from '../../values/suppressions.js';
import { Suppressions } from '../../values/suppressions.js';
import { oneOf, upsertRows } from '../batch.js';
import { subjectOf } from '../facts/facts.js';
import { keysCoveredBy } from '../ledger/values.js';
import { markDirty, type Subject } from '../publications/dirty.js';
import type { SuppressionRow } from '../schema/pull.js';
import { writeState } from '../state.js';
import type { Db } from '../store.js';
import { SUPPRESSIONS_STAMP, toSuppression } from './load.js';

const ENTITY_TYPES = ['malware', 'threat-actor', 'vulnerability', 'attack-pattern'];

export function listSuppressions(db: Db, origin: SuppressionOrigin): Promise<SuppressionRow[]> {
  return db.selectFrom('blocks').selectAll().where('origin', '=', origin).execute();
}

export interface SuppressionChanges {
  readonly add?: readonly SuppressionRow[];
  /** Entries that stay in force, with a new note or doubt. */
  readonly update?: readonly SuppressionRow[];
  readonly remove?: readonly Pick<SuppressionRow, 'origin' | 'list' | 'key'>[];
}

/** Changes the suppressions, queues the subjects that the change touches, and returns them. */
export async function changeSuppressions(
  tx: Db,
  { add = [], update = [], remove = [] }: SuppressionChanges,
): Promise<Subject[]> {
  await upsertRows(tx, 'blocks', ['origin', 'list', 'key'], [...add, ...update]);
  for (const { origin, list, key } of remove) {
    await tx
      .deleteFrom('blocks')
      .where('origin', '=', origin)
      .where('list', '=', list)
      .where('key', '=', key)
      .execute();
  }
  const changed = [...add, ...remove].map(toSuppression);
  if (changed.length === 0) return [];
  await writeState(tx, SUPPRESSIONS_STAMP, randomUUID());
  const subjects: Subject[] = [];
  for await (const keys of keysCoveredBy(tx, 'pulled_values', new Suppressions(changed))) {
    const found = await subjectsOfKeys(tx, keys);
    await markDirty(tx, found, 'local');
    for (const subject of found) subjects.push(subject);
  }
  return subjects;
}

/** What pull has of these values or names, published or not. */
export async function subjectsOfKeys(db: Db, keys: readonly string[]): Promise<Subject[]> {
  const values = await db
    .selectFrom('pulled_values')
    .select(['collection', 'key'])
    .where(oneOf(db, 'key', keys))
    .execute();
  const names = keys.flatMap((key) => ENTITY_TYPES.map((type) => subjectOf(type, key)));
  const entities = await db
    .selectFrom('publications')
    .select(['collection', 'subject'])
    .where('collection', 'in', db.selectFrom('enclaves').select('collection'))
    .where(oneOf(db, 'subject', names))
    .execute();
  return [
    ...values.map(({ collection, key }) => ({ collection, subject: subjectOf('indicator', key) })),
    ...entities,
  ];
}
