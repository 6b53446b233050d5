import { maySee, maySeeUnmarked } from '../../access/clearance.js';
import { keptConfiguration } from '../../config/kept.js';
import { markingOf } from '../../ledger/reader.js';
import { guardedBecause } from '../../values/standing.js';
import { judge } from '../../views/appraise.js';
import { resolveViews } from '../../views/configure.js';
import { supportOf } from '../../views/support.js';
import type { View } from '../../views/view.js';
import { type Inquiry, outcomeOn, type Trace } from './finding.js';
import { newestForTraces } from './versions.js';

/** What each view made of the objects that its sources serve for the value. */
export async function traceViews(inquiry: Inquiry, sources: readonly Trace[]): Promise<Trace[]> {
  const { db, rules } = inquiry;
  const traces: Trace[] = [];
  for (const view of (await resolveViews(db, (await keptConfiguration(db)).views, rules.mappings)).views) {
    const offered = sources.filter(
      ({ collection, state }) =>
        view.sources.has(collection.key) && ['served', 'guarded', 'expired', 'inactive'].includes(state),
    );
    traces.push(...(await traceView(inquiry, view, offered)));
  }
  return traces;
}

async function traceView(inquiry: Inquiry, view: View, offered: readonly Trace[]): Promise<Trace[]> {
  const { db, clearance, mentions } = inquiry;
  const { collection } = view;
  const ids = mentions.flatMap((each) =>
    each.collection === collection.key && !each.revoked ? each.id : [],
  );
  const copies = await newestForTraces(db, collection, ids);
  const place = { collection, origin: 'view' } as const;
  if (copies.length > 0)
    return copies.map((version) => ({
      ...place,
      tlp: markingOf(version, collection),
      version,
      ...outcomeOn(version, inquiry),
    }));

  // That it was left out tells of the source's object.
  const source = offered.find(({ collection, version }) => version && maySee(clearance, collection, version));
  if (!source?.version) return [];
  const { members, appraisals } = await judge(db, view, source.collection.key, [source.version.id]);
  const guard =
    collection.settings.guards &&
    mentions.find(({ dateAdded }) => dateAdded === source.version?.dateAdded)?.guard;
  if (guard)
    return [
      { ...place, tlp: source.tlp, version: undefined, state: 'withheld', reason: guardedBecause(guard) },
    ];
  // How many others gave it counts those that this reader may not see.
  const lack = (await supportOf(db, view, members, inquiry.now))[0]?.lack;
  const why =
    appraisals[0]?.exclusion ?? (maySeeUnmarked(clearance) ? lack : lack?.replace(/, and it has.*/, ''));
  const reason = why
    ? `The view leaves out what ${source.collection.title} serves: ${why}.`
    : `The view has yet to catch up with ${source.collection.title}, or lacks what this object refers to.`;
  return [{ ...place, tlp: source.tlp, version: undefined, state: 'withheld', reason }];
}
