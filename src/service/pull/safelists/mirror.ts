import { storable } from '../../../store/batch.js';
import { splitSubject } from '../../../store/facts/facts.js';
import { findValues, saveValues } from '../../../store/facts/values.js';
import type { SuppressionRow } from '../../../store/schema/pull.js';
import type { Db } from '../../../store/store.js';
import {
  changeSuppressions,
  listSuppressions,
  type SuppressionChanges,
} from '../../../store/suppressions/changes.js';
import { readPullState, updatePullState, writePullState } from '../../../store/sync/state.js';
import { failedAs } from '../../client/error.js';
import { type PagedListing, readPages } from '../../client/lane.js';
import type { Listing, TypedValue } from '../../client/records.js';
import { spacingOf } from '../parts.js';
import { heldValue } from '../reports/reading.js';
import { ifOffered, type Job, markStarted, recursAt, type Sync, warn, warnOfMalformed } from '../sync.js';

const MAX_UNBLOCKED = 1000;

interface List {
  readonly origin: 'whitelist' | 'safelist';
  readonly id: string;
  readonly name: string | null;
  readonly entries: Listing<TypedValue> & Pick<PagedListing<TypedValue>, 'cut'>;
}

/** Mirrors the company's whitelist and safelist libraries. */
export function safelistsJob(sync: Sync): Job {
  const { store, service, clock, settings, allowance } = sync;
  let inDoubt = false;
  return {
    name: 'safelists',
    lane: 'watch',
    async dueAt(state): Promise<number | undefined> {
      const calls = state.safelists?.calls ?? 2;
      const ahead = allowance.interval(inDoubt ? 'listing' : 'safelists', calls, clock.now());
      return recursAt(
        sync,
        state,
        'safelists',
        inDoubt ? Math.min(ahead, 2 * (settings.confirmAfter ?? ahead)) : ahead,
      );
    },
    async step(): Promise<void> {
      const startedAt = clock.now();
      const last = await readPullState(store.read, 'safelists');
      const whitelisted = (await listSuppressions(store.read, 'whitelist')).length > 0;
      const whitelist = await ifOffered(sync, 'the whitelist', () =>
        againIfEmpty(whitelisted, () => readWhitelist(sync)),
      );
      // Each list counts as soon as it is read: a withdrawal must not wait for another list that is failing.
      const take = async (list: List): Promise<boolean> => store.write((tx) => takeList(tx, sync, list));
      let doubts =
        whitelist !== undefined &&
        (await take({ origin: 'whitelist', id: '', name: null, entries: whitelist }));

      const listing = await ifOffered(sync, 'the safelist libraries', () => service.safelists());
      await warnOfMalformed(sync, 'the safelist libraries', listing?.malformed ?? []);
      const mirrored = await listSuppressions(store.read, 'safelist');
      // A library's `updatedAt` may miss a change, so it is trusted only while calls are scarce.
      const plenty = allowance.calls('audit', startedAt) > 25 * (listing?.items.length ?? 0);
      const readAll = plenty || startedAt - (last?.readAllAt ?? 0) >= settings.reconcileInterval;
      const libraries: Record<string, number> = {};
      for (const { id, name, updatedAt = 0 } of listing?.items ?? []) {
        const known = mirrored.filter((row) => row.list === id);
        const doubted = known.some((row) => row.missing_since !== null);
        libraries[id] = updatedAt;
        if (!readAll && !doubted && updatedAt !== 0 && last?.libraries[id] === updatedAt) continue;
        const entries = await ifOffered(sync, `the safelist "${name}"`, () =>
          againIfEmpty(known.length > 0, () => service.safelistEntries(id)),
        );
        if (entries)
          doubts = (await take({ origin: 'safelist', id, name: storable(name), entries })) || doubts;
        else libraries[id] = 0;
      }
      const unlisted =
        listing?.malformed.length === 0 ? mirrored.filter((row) => !Object.hasOwn(libraries, row.list)) : [];
      for (const [id, name] of new Map(unlisted.map((row) => [row.list, row.note])))
        doubts =
          (await take({ origin: 'safelist', id, name, entries: await readUnlisted(sync, id) })) || doubts;

      inDoubt = doubts;
      const calls = (whitelist?.pages ?? 1) + (listing ? 1 : 0);
      await store.write(async (tx) => {
        const readAllAt = readAll ? startedAt : (last?.readAllAt ?? 0);
        await writePullState(tx, 'safelists', { checkedAt: startedAt, readAllAt, calls, libraries });
        await markStarted(tx, 'safelists', startedAt);
      });
    },
  };
}

/** An empty reply is the commonest odd one, and would put all that is known of a list in doubt. */
async function againIfEmpty<Reply extends Listing<unknown>>(
  hadEntries: boolean,
  ask: () => Promise<Reply>,
): Promise<Reply> {
  const reply = await ask();
  return hadEntries && reply.items.length + reply.malformed.length === 0 ? ask() : reply;
}

/** A library that the list leaves out is asked for itself, since it is the list that may be wrong. */
async function readUnlisted({ service }: Sync, id: string): Promise<Listing<TypedValue>> {
  try {
    return await againIfEmpty(true, () => service.safelistEntries(id));
  } catch (error) {
    if (!failedAs(error, 'not-found', 'forbidden', 'refused')) throw error;
    return { items: [], malformed: [] };
  }
}

export async function readWhitelist(sync: Sync): Promise<PagedListing<TypedValue>> {
  const whitelist = await readPages((page) => sync.service.whitelist(page));
  if (whitelist.cut) {
    const message = `Only part of the whitelist can be read, because ${whitelist.cut}. Values in the rest may be served.`;
    await warn(sync, 'unreachable-values', 'the whitelist', message);
  }
  return whitelist;
}

/** An entry counts at once, and is lifted when two spaced readings lack it. Returns whether any is in doubt. */
async function takeList(tx: Db, sync: Sync, { origin, id, name, entries }: List): Promise<boolean> {
  const now = sync.clock.now();
  const unread = entries.malformed.flatMap((record) => (record.id ? { type: '', value: record.id } : []));
  const listed = new Set([...entries.items, ...unread].map((entry) => heldValue(sync, entry).key));
  const mirrored = (await listSuppressions(tx, origin)).filter((row) => row.list === id);
  const changes = {
    add: [] as SuppressionRow[],
    update: [] as SuppressionRow[],
    remove: [] as SuppressionRow[],
  } satisfies SuppressionChanges;
  let inDoubt = false;
  for (const row of mirrored) {
    // It may be in the part that was not read.
    if (entries.cut && !listed.has(row.key)) continue;
    if (listed.delete(row.key)) {
      if (row.missing_since !== null || row.note !== name)
        changes.update.push({ ...row, note: name, missing_since: null });
    } else if (row.missing_since !== null && now - row.missing_since >= spacingOf(sync.settings))
      changes.remove.push(row);
    else {
      changes.update.push({ ...row, missing_since: Math.min(row.missing_since ?? now, now) });
      inDoubt = true;
    }
  }
  for (const key of listed)
    changes.add.push({ origin, list: id, key, note: name, added_at: now, missing_since: null });
  await changeSuppressions(tx, { add: changes.add, update: changes.update });
  await liftSuppressions(tx, changes.remove);
  return inDoubt;
}

/** Takes entries of the service's lists out of the mirror, with what else they left in the facts. */
export async function liftSuppressions(
  tx: Db,
  remove: NonNullable<SuppressionChanges['remove']>,
): Promise<void> {
  if (remove.length === 0) return;
  const covered = (await changeSuppressions(tx, { remove })).map(({ subject }) => splitSubject(subject).name);
  // The indicator search marks such values, and may not list them again for a long time.
  const unmarked = (await findValues(tx, covered)).flatMap(({ facts, ...value }) =>
    facts.entry?.safelisted
      ? { ...value, facts: { ...facts, entry: { ...facts.entry, safelisted: false } } }
      : [],
  );
  await saveValues(tx, unmarked);
  const keys = remove.map(({ key }) => key);
  await updatePullState(tx, 'unblocked', (earlier) => [...earlier, ...keys].slice(-MAX_UNBLOCKED));
}
