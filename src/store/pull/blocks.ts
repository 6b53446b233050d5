import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { oneOf, upsertRows } from '../batch.js';
import { writeState } from '../state.js';
import type { Db } from '../store.js';
import { BLOCKLIST_STAMP, type Block, Blocklist, coversOthers } from './blocklist.js';
import { markDirty, type Subject } from './dirty.js';
import { subjectOf } from './facts.js';
import type { BlockOrigin, BlockRow } from './schema.js';

const ENTITY_TYPES = ['malware', 'threat-actor', 'vulnerability', 'attack-pattern'];
const SCAN_ROWS = 2000;

export function listBlocks(db: Db, origin: BlockOrigin): Promise<BlockRow[]> {
  return db.selectFrom('blocks').selectAll().where('origin', '=', origin).execute();
}

export interface BlockChanges {
  readonly add?: readonly BlockRow[];
  /** Entries that stay in force, with a new note or doubt. */
  readonly update?: readonly BlockRow[];
  readonly remove?: readonly Pick<BlockRow, 'origin' | 'list' | 'key'>[];
}

/** Changes the blocklist, queues the subjects that the change touches, and returns them. */
export async function changeBlocks(
  tx: Db,
  { add = [], update = [], remove = [] }: BlockChanges,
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
  const changed = [...add, ...remove].map(({ origin, key }) => ({ origin, entry: key }));
  if (changed.length === 0) return [];
  await writeState(tx, BLOCKLIST_STAMP, randomUUID());
  const subjects = [...(await namedSubjects(tx, changed)), ...(await coveredSubjects(tx, changed))];
  for (let start = 0; start < subjects.length; start += SCAN_ROWS) {
    if (start > 0) await setImmediate();
    await markDirty(tx, subjects.slice(start, start + SCAN_ROWS), 'local');
  }
  return subjects;
}

async function namedSubjects(db: Db, blocks: readonly Block[]): Promise<Subject[]> {
  const keys = blocks.map((block) => block.entry);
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
  return [...values.map(indicatorSubject), ...entities];
}

async function coveredSubjects(db: Db, blocks: readonly Block[]): Promise<Subject[]> {
  const wide = blocks.filter(coversOthers);
  const covering = new Blocklist(wide);
  const prefixes = new Set(wide.map(keyPrefix));
  const found: Subject[] = [];
  for (const prefix of prefixes.has('') ? [''] : prefixes) {
    for (let from = prefix, more = true; more; ) {
      const query = db.selectFrom('pulled_values').select(['collection', 'key']).where('key', '>=', from);
      const rows = await query
        .where('key', '<', `${prefix}\u{10FFFF}`)
        .orderBy('key')
        .limit(SCAN_ROWS)
        .execute();
      for (const row of rows) if (covering.blocks(row.key)) found.push(indicatorSubject(row));
      more = rows.length === SCAN_ROWS;
      from = rows.at(-1)?.key ?? from;
      // The console withdraws on the thread that answers polls.
      if (more) await setImmediate();
    }
  }
  return found;
}

/** How every key that an entry covers begins: the whole octets of an IPv4 block. */
function keyPrefix({ origin, entry }: Block): string {
  const [, address, length] = /^([\d.]+)\/(\d+)$/.exec(entry) ?? [];
  if (origin === 'never-publish' || address === undefined) return '';
  return address.split('.', Math.floor(Number(length) / 8)).join('.');
}

function indicatorSubject({ collection, key }: { collection: number; key: string }): Subject {
  return { collection, subject: subjectOf('indicator', key) };
}
