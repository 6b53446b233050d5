import { hash } from 'node:crypto';
import { isContainer, memberIds } from '../mapping/drafts/report.js';
import { changesAfter } from '../store/ledger/changes.js';
import { idsAfter } from '../store/ledger/lookup.js';
import type { ViewSourceRow } from '../store/schema/views.js';
import type { Db } from '../store/store.js';
import { referrersOf } from '../store/views/copies.js';
import { forgetGuarded, replaceGuarded } from '../store/views/guarded.js';
import { findMembers, memberIdsAfter, replaceMembers } from '../store/views/members.js';
import { listViewSources, saveViewSource } from '../store/views/sources.js';
import { markStale } from '../store/views/stale.js';
import { judge } from './appraise.js';
import { tierOf } from './subject.js';
import { needsSupport, targetOfKey } from './support.js';
import { rowOf, type View } from './view.js';

/** Its queries take about as long as judging so many objects. */
const COST_OF_A_SOURCE = 10;

/** The next work on a source. News comes before judging everything again, so a withdrawal never waits for that. */
export interface Behind {
  readonly progress: ViewSourceRow;
  readonly on: 'news' | 'everything';
}

/** The sources that the view has not read to their `lastChanges`, or else those whose objects it must judge again. */
export async function sourcesBehind(
  db: Db,
  view: View,
  changes: ReadonlyMap<number, number>,
): Promise<Behind[]> {
  const key = view.collection.key;
  const stored = new Map((await listViewSources(db, key)).map((row) => [row.source, row]));
  const fingerprints = new Map<string, string>();
  const [news, rechecks]: [Behind[], Behind[]] = [[], []];
  for (const source of new Set([...view.sources.keys(), ...stored.keys()])) {
    const settings = view.sources.get(source)?.settings;
    const kind = `${settings?.defaultTlp} ${settings?.defaultSeverity}`;
    const decisive = settings
      ? [view.filter, settings.defaultTlp, settings.defaultSeverity, view.stamp]
      : 'dropped';
    const fingerprint = fingerprints.get(kind) ?? hash('sha256', JSON.stringify(decisive));
    fingerprints.set(kind, fingerprint);
    const row = stored.get(source) ?? { view: key, source, fingerprint, recheck_after: null, position: 0 };
    if (row.fingerprint !== fingerprint)
      news.push({ progress: { ...row, fingerprint, recheck_after: '' }, on: 'everything' });
    else if (settings && (changes.get(source) ?? 0) > row.position) news.push({ progress: row, on: 'news' });
    else if (row.recheck_after !== null) rechecks.push({ progress: row, on: 'everything' });
  }
  // The shortest backlog first, so that one source's flood does not hold up another's news.
  const lag = ({ progress }: Behind): number => (changes.get(progress.source) ?? 0) - progress.position;
  return news.length > 0 ? news.sort((a, b) => lag(a) - lag(b)) : rechecks;
}

/** Judges the next `count` objects of these sources, and marks the copies that follow from them as stale. */
export async function follow(tx: Db, view: View, behind: readonly Behind[], count: number): Promise<void> {
  let left = count;
  for (const each of behind) if (left > 0) left -= COST_OF_A_SOURCE + (await followOne(tx, view, each, left));
}

async function followOne(tx: Db, view: View, { progress, on }: Behind, count: number): Promise<number> {
  const { source, recheck_after: after } = progress;
  if (on === 'everything' && after !== null) {
    const isSource = view.sources.has(source);
    if (!isSource) await forgetGuarded(tx, progress.view, source);
    const members = await memberIdsAfter(tx, progress, after, count);
    const stored = isSource ? await idsAfter(tx, source, after, count) : [];
    const ids = [...new Set([...members, ...stored].sort().slice(0, count))];
    await review(tx, view, progress, ids);
    await saveViewSource(tx, {
      ...progress,
      recheck_after: ids.length < count ? null : (ids.at(-1) ?? null),
    });
    return ids.length;
  }
  const changes = await changesAfter(tx, source, progress.position, count);
  await review(tx, view, progress, [...new Set(changes.map(({ id }) => id))]);
  await saveViewSource(tx, { ...progress, position: changes.at(-1)?.date ?? progress.position });
  return changes.length;
}

async function review(tx: Db, view: View, { source }: ViewSourceRow, ids: readonly string[]): Promise<void> {
  const place = { view: view.collection.key, source };
  const { members, appraisals } = await judge(tx, view, source, ids);
  const rows = members.map((member) => rowOf(view, member));
  const touched = [...rows, ...(await replaceMembers(tx, place, ids, rows))];
  await replaceGuarded(
    tx,
    place,
    ids,
    appraisals.flatMap(({ guarded, version: { id } }) =>
      guarded && view.heedsGuards ? { ...place, id, value: guarded.value, reason: guarded.reason } : [],
    ),
  );
  // What fails the filter itself may still be another's second contributor, or its report.
  const targets = needsSupport(view.filter)
    ? [...ids, ...appraisals.flatMap(({ keys }) => keys.map(targetOfKey))]
    : touched.map(({ id }) => id);
  const listed = view.filter.reportTags
    ? await findMembers(
        tx,
        place,
        appraisals.flatMap(({ object }) => (isContainer(object.type) ? memberIds(object) : [])),
      )
    : [];
  const subjects = new Set([
    ...[...touched, ...listed].map(({ subject }) => subject),
    ...(await referrersOf(tx, place.view, targets)),
  ]);
  await markStale(
    tx,
    [...subjects].map((subject) => ({ view: place.view, tier: tierOf(subject), subject })),
  );
}
