import { keptMappings } from '../config/kept.js';
import { continuePurges } from '../intake/purge.js';
import { findAccount } from '../store/accounts/accounts.js';
import type { Contributor } from '../store/accounts/contributors.js';
import { loadContributors } from '../store/accounts/contributors.js';
import { countOwned, listPurges, savePurge } from '../store/accounts/purges.js';
import { listPollPositions } from '../store/audit/positions.js';
import { listCollections } from '../store/collections.js';
import { removeAccountIn, requireAccount } from './accounts.js';
import type { Context } from './operation.js';
import { operate, requireFullRights } from './operation.js';

export interface PurgedCollection {
  readonly collection: string;
  readonly objects: number;
  /** The accounts that polled this collection itself, and may hold them. Only an object's author can revoke it. */
  readonly untoldPollers: readonly string[];
  /** False where the bridge may not change reports in the enclave, so the values stay there. */
  readonly leavesEnclave: boolean | null;
}

/** Removes an account, unless that has been done, and takes out all that it pushed. The server finishes if this is cut off. */
export async function purgeAccount(
  context: Context,
  name: string,
): Promise<{ name: string; collections: PurgedCollection[] }> {
  const { store, operator } = context;
  const { id, name: known } = await operate(context, async (tx, audit, now) => {
    requireFullRights(operator, 'A purge');
    const isNamed = (each: Contributor): boolean =>
      !each.isSource && each.name.toLowerCase() === name.toLowerCase();
    // Present accounts come last.
    const account =
      [...(await loadContributors(tx)).values()].findLast(isNamed) ?? (await requireAccount(tx, name));
    if (await findAccount(tx, name)) await removeAccountIn(tx, operator, name, now);
    if (!(await listPurges(tx)).has(account.id)) {
      await savePurge(tx, account.id, { after: 0, done: false, taken: {} });
      await audit('account-purged', { name: account.name, purgedId: account.id });
    }
    return account;
  });
  await continuePurges({ ...context, mappings: await keptMappings(store.read) });

  const taken = (await listPurges(store.read)).get(id)?.taken ?? {};
  const polls = await listPollPositions(store.read);
  const collections = (await listCollections(store.read)).flatMap(({ key, id, alias, kind, upstream }) => {
    const { objects, since } = taken[key] ?? {};
    if (objects === undefined) return [];
    const untold = polls.filter(
      ({ collectionId, furthest }) => collectionId === id && furthest >= (since ?? Number.POSITIVE_INFINITY),
    );
    return {
      collection: alias,
      objects,
      untoldPollers: untold.map(({ account }) => account),
      leavesEnclave: kind === 'enclave' ? upstream.update : null,
    };
  });
  return { name: known, collections };
}

/** What a purge would take out, by the collection's alias. It reads the whole ledger, a part at a time. */
export async function planPurge(
  { store: { read: db }, operator }: Context,
  name: string,
): Promise<Record<string, number>> {
  requireFullRights(operator, 'A purge');
  const counts = await countOwned(db, (await requireAccount(db, name)).id);
  return Object.fromEntries(
    (await listCollections(db)).flatMap(({ key, alias }) =>
      counts.has(key) ? [[alias, counts.get(key) ?? 0]] : [],
    ),
  );
}
