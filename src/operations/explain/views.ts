import { maySee } from '../../access/clearance.js';
import { viewsInForce } from '../../config/kept.js';
import { markingOf } from '../../ledger/reader.js';
import { tlpRank } from '../../stix/tlp.js';
import type { Collection } from '../../store/collections.js';
import { findCopies } from '../../store/views/copies.js';
import { findMembers } from '../../store/views/members.js';
import { listViewSources } from '../../store/views/sources.js';
import { exclusion } from '../../views/filter.js';
import { type Inquiry, outcomeOn, type Trace } from './finding.js';
import { newestForTraces } from './versions.js';

/** What each view made of the objects that its sources serve for the value. */
export async function traceViews(inquiry: Inquiry, sources: readonly Trace[]): Promise<Trace[]> {
  const traces: Trace[] = [];
  for (const view of inquiry.collections.filter(({ kind, exposed }) => kind === 'view' && exposed)) {
    const followed = new Set((await listViewSources(inquiry.db, view.key)).map(({ source }) => source));
    const offered = sources.filter(
      ({ collection, state }) =>
        followed.has(collection.key) && ['served', 'expired', 'inactive'].includes(state),
    );
    traces.push(...(await traceView(inquiry, view, offered)));
  }
  return traces;
}

async function traceView(inquiry: Inquiry, view: Collection, offered: readonly Trace[]): Promise<Trace[]> {
  const { db, clearance } = inquiry;
  const subjects: string[] = [];
  for (const { collection, version } of offered) {
    const members = await findMembers(
      db,
      { view: view.key, source: collection.key },
      version ? [version.id] : [],
    );
    subjects.push(...members.map(({ subject }) => subject));
  }
  const ids = (await findCopies(db, view.key, subjects)).flatMap(({ id }) => id ?? []);
  const copies = await newestForTraces(db, view, ids);
  const place = { collection: view, origin: 'view' } as const;
  if (copies.length > 0)
    return copies.map((version) => ({
      ...place,
      tlp: markingOf(version, view),
      version,
      ...outcomeOn(version, inquiry),
    }));

  // That it was left out tells of the source's object.
  const source = offered.find(({ collection, version }) => version && maySee(clearance, collection, version));
  if (!source) return [];
  const filter = (await viewsInForce(db))[view.alias]?.filter ?? {};
  const why =
    source.version && exclusion(filter, JSON.parse(source.version.json), tlpRank(source.tlp ?? 'red'));
  const reason = why
    ? `The view leaves out what ${source.collection.title} serves: ${why}.`
    : `The view has yet to catch up with ${source.collection.title}, or lacks what this object refers to.`;
  return [{ ...place, tlp: source.tlp, version: undefined, state: 'withheld', reason }];
}
