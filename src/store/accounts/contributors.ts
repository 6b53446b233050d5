import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { reportsWrittenFor } from '../outbox/own-writes.js';
import { markDirty } from '../publications/dirty.js';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';
import { accountsRevision, listAccounts } from './accounts.js';

export const CONTRIBUTORS_STAMP = 'contributors.stamp';

/** An account or a source, present or removed, as what it pushed is weighed and attributed. */
export interface Contributor {
  readonly id: string;
  readonly name: string;
  /** Its own name where it was given none. */
  readonly organisation: string;
  readonly maxConfidence: number | null;
  readonly trusted: boolean;
  readonly removedAt: number | null;
  readonly isSource: boolean;
}

export type Contributors = ReadonlyMap<string, Contributor>;

let last: { revision: string; contributors: Contributors } | undefined;

/** By account id. Every POST and every batch of a view asks, and accounts seldom change. */
export async function loadContributors(db: Db): Promise<Contributors> {
  const revision = await accountsRevision(db);
  if (revision !== '' && last?.revision === revision) return last.contributors;
  const former = await db.selectFrom('former_accounts').selectAll().orderBy('removed_at').execute();
  const sources = await db
    .selectFrom('sources')
    .select(['id', 'name', 'organisation', 'max_confidence', 'removed_at'])
    .execute();
  const sourceIds = new Set(sources.map(({ id }) => id));
  const all = [
    ...[...sources, ...former].map((row) => ({
      ...row,
      maxConfidence: row.max_confidence,
      trusted: false,
      removedAt: row.removed_at,
    })),
    ...(await listAccounts(db)).map((account) => ({ ...account, removedAt: null })),
  ];
  const contributors = new Map(
    all.map(({ id, name, organisation, maxConfidence, trusted, removedAt }) => [
      id,
      {
        id,
        name,
        organisation: organisation ?? name,
        maxConfidence,
        trusted,
        removedAt,
        isSource: sourceIds.has(id),
      },
    ]),
  );
  last = { revision, contributors };
  return contributors;
}

/** One spelling for each organisation. `import` and the service's own users have no account, and are each their own. */
export function organisationOf(contributors: Contributors, account: string): string {
  return contributors.get(account)?.organisation.toLowerCase() ?? account;
}

/** Changes when what an account has pushed must be weighed again. */
export async function contributorsStamp(db: Db): Promise<string> {
  return (await readState(db, CONTRIBUTORS_STAMP, z.string())) ?? '';
}

export async function reweighContributor(tx: Db, account: string): Promise<void> {
  await writeState(tx, CONTRIBUTORS_STAMP, randomUUID());
  await markDirty(tx, await reportsWrittenFor(tx, account), 'local');
}

/** Who pushed something, for an operator to read. */
export function attributionOf(contributors: Contributors, account: string | null): string | undefined {
  const { name, organisation, removedAt, isSource } = contributors.get(account ?? '') ?? {};
  const notes = [organisation !== name && organisation, removedAt && 'removed'].filter(Boolean);
  const who = isSource ? `the source ${name}` : name;
  return who && (notes.length > 0 ? `${who} (${notes.join(', ')})` : who);
}
