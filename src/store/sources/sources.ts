import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { reviseAccounts } from '../accounts/accounts.js';
import { storable, upsertRows } from '../batch.js';
import { COLLECTIONS_STAMP } from '../collections.js';
import type { SourceRow } from '../schema/polled.js';
import { writeState } from '../state.js';
import type { Db } from '../store.js';

const time = z.number().nullable().default(null);

/** How its polls have gone. A new field needs a default. */
const sourceState = z.object({
  /** Where the next poll resumes, in the terms of its kind. */
  position: z.unknown().optional(),
  polledAt: time,
  succeededAt: time,
  /** When a poll last brought or ended something. */
  changedAt: time,
  failure: z.object({ since: z.number(), count: z.number(), message: z.string() }).nullable().default(null),
  /** A shrinkage that waits: the source lists `listed` objects, and lacks `gone` that are served. */
  held: z.object({ since: z.number(), gone: z.number(), listed: z.number() }).nullable().default(null),
  /** The `listed` that an operator has accepted. */
  approved: z.number().nullable().default(null),
  /** What the last poll that read anything set aside. */
  notes: z.array(z.string()).default([]),
  /** The renewal that views were last made to follow. */
  rejudgedAt: time,
  /** The date in its collection up to which reports have been delivered. */
  deliveredUpTo: z.number().default(0),
});
export type SourceState = z.infer<typeof sourceState>;
export const NEW_STATE: SourceState = sourceState.parse({});

const sourceDefinition = z.object({
  /** What the operator set, under the names of the flags. It names secrets, and holds none. */
  written: z.record(z.string(), z.string()),
  /** The same, as a poll takes it: see sources/source.ts. */
  parsed: z.record(z.string(), z.unknown()),
  /** What its kind found out when it was added. */
  settled: z.unknown(),
  addedAt: z.number(),
  /** How long it may go unchanged before that is a warning. */
  staleAfter: z.number(),
});

export interface StoredSource {
  readonly collection: number;
  readonly id: string;
  readonly name: string;
  readonly organisation: string | null;
  readonly maxConfidence: number | null;
  readonly definition: z.infer<typeof sourceDefinition>;
  readonly state: SourceState;
  readonly dueAt: number | null;
  readonly removedAt: number | null;
}

/** Removed ones too, by name. */
export async function listStoredSources(db: Db): Promise<StoredSource[]> {
  return (await db.selectFrom('sources').selectAll().orderBy('name').execute()).map(toSource);
}

export async function findStoredSource(db: Db, name: string): Promise<StoredSource | undefined> {
  const named = db.selectFrom('sources').selectAll().where('name', '=', storable(name).toLowerCase());
  const row = await named.executeTakeFirst();
  return row && toSource(row);
}

export async function dueSources(db: Db, now: number): Promise<string[]> {
  const rows = await db.selectFrom('sources').select('name').where('due_at', '<=', now).execute();
  return rows.map(({ name }) => name);
}

/** Stops any poll of it that is under way. */
export async function saveSource(tx: Db, source: StoredSource): Promise<void> {
  const { collection, id, name, organisation } = source;
  await upsertRows(
    tx,
    'sources',
    ['collection'],
    [
      {
        ...{ collection, id, name, organisation, max_confidence: source.maxConfidence },
        definition: JSON.stringify(source.definition),
        state: JSON.stringify(source.state),
        ...{ due_at: source.dueAt, holder: '', removed_at: source.removedAt },
      },
    ],
  );
  await reviseAccounts(tx);
}

/** Makes `holder` the only poll of this source that may write. */
export async function claimSource(tx: Db, name: string, holder: string): Promise<void> {
  await tx.updateTable('sources').set({ holder }).where('name', '=', name).execute();
}

/** Says whether `holder` still holds the source. Nothing is changed if not. */
export async function updateHeldSource(
  tx: Db,
  holder: string,
  { state, dueAt }: { state?: SourceState; dueAt?: number | null },
): Promise<boolean> {
  const { numUpdatedRows } = await tx
    .updateTable('sources')
    .set({
      holder,
      ...(state && { state: JSON.stringify(state) }),
      ...(dueAt !== undefined && { due_at: dueAt }),
    })
    .where('holder', '=', holder)
    .executeTakeFirst();
  return numUpdatedRows > 0;
}

/** Has every view of a collection judge its objects again, as a change of its settings would. */
export async function rejudgeCollection(tx: Db, collection: number): Promise<void> {
  await tx
    .updateTable('view_sources')
    .set({ fingerprint: 'renewed' })
    .where('source', '=', collection)
    .where('fingerprint', '<>', '')
    .execute();
  // Views rest until a stamp changes.
  await writeState(tx, COLLECTIONS_STAMP, randomUUID());
}

function toSource(row: SourceRow): StoredSource {
  const { collection, id, name, organisation } = row;
  return {
    ...{ collection, id, name, organisation, maxConfidence: row.max_confidence },
    definition: sourceDefinition.parse(JSON.parse(row.definition)),
    state: sourceState.parse(JSON.parse(row.state)),
    dueAt: row.due_at,
    removedAt: row.removed_at,
  };
}
