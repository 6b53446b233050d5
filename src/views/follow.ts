import { hash } from 'node:crypto';
import { changesAfter } from '../store/ledger/changes.js';
import type { ViewSourceRow } from '../store/schema/views.js';
import type { Db } from '../store/store.js';
import { referrersOf } from '../store/views/copies.js';
import { memberIdsAfter, replaceMembers } from '../store/views/members.js';
import { listViewSources, saveViewSource } from '../store/views/sources.js';
import { markStale } from '../store/views/stale.js';
import { tierOf } from './subject.js';
import { judge, rowOf, type View } from './view.js';

/** A source that the view has not read to its end, or one whose members it must drop. */
export async function sourceBehind(db: Db, view: View): Promise<ViewSourceRow | undefined> {
  const key = view.collection.key;
  const stored = new Map((await listViewSources(db, key)).map((row) => [row.source, row]));
  for (const source of new Set([...view.sources.keys(), ...stored.keys()])) {
    const collection = view.sources.get(source);
    const decisive = collection ? [view.filter, collection.settings.defaultTlp] : 'dropped';
    const fingerprint = hash('sha256', JSON.stringify(decisive));
    const row = stored.get(source);
    if (row?.fingerprint !== fingerprint)
      return { view: key, source, fingerprint, recheck_after: '', position: 0 };
    if (row.recheck_after !== null) return row;
    if (collection && (await changesAfter(db, source, row.position, 1)).length > 0) return row;
  }
  return undefined;
}

/** Judges the next `count` of a source's objects, and marks the copies that follow from them as stale. */
export async function follow(tx: Db, view: View, progress: ViewSourceRow, count: number): Promise<void> {
  if (progress.recheck_after !== null) {
    const ids = await memberIdsAfter(tx, progress, progress.recheck_after, count);
    await review(tx, view, progress, ids);
    await saveViewSource(tx, { ...progress, recheck_after: ids.at(-1) ?? null });
  } else {
    const changes = await changesAfter(tx, progress.source, progress.position, count);
    await review(tx, view, progress, [...new Set(changes.map(({ id }) => id))]);
    await saveViewSource(tx, { ...progress, position: changes.at(-1)?.date ?? progress.position });
  }
}

async function review(tx: Db, view: View, { source }: ViewSourceRow, ids: readonly string[]): Promise<void> {
  const place = { view: view.collection.key, source };
  const members = (await judge(tx, view, source, ids)).map((member) => rowOf(view, member));
  const touched = [...members, ...(await replaceMembers(tx, place, ids, members))];
  const referrers = await referrersOf(
    tx,
    place.view,
    touched.map(({ id }) => id),
  );
  const subjects = new Set([...touched.map(({ subject }) => subject), ...referrers]);
  await markStale(
    tx,
    [...subjects].map((subject) => ({ view: place.view, tier: tierOf(subject), subject })),
  );
}
