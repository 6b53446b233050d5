import { identityIdOf } from '../mapping/publish/identity.js';
import { peakConfidence } from '../mapping/publish/revocation.js';
import { idOfCopy, nextStamp, renderRevocation, renderVersion } from '../mapping/publish/version.js';
import type { StixObject } from '../stix/object.js';
import { timestampMillis } from '../stix/timestamp.js';
import type { Collection } from '../store/collections.js';
import { appendVersions, type NewVersion } from '../store/ledger/append.js';
import { findNewest } from '../store/ledger/lookup.js';
import { removeVersions } from '../store/ledger/remove.js';
import type { CopyRow } from '../store/schema/views.js';
import type { Db } from '../store/store.js';
import { findCopies, saveCopies } from '../store/views/copies.js';
import { stateOfObject } from '../values/standing.js';
import { basisOf, type Content, remainsOfCopy, storedContent } from './content.js';
import { subjectOf } from './subject.js';

export interface Wanted {
  readonly subject: string;
  readonly rank: number;
  readonly type: string;
  readonly created: string;
  readonly content: Content;
}

const slotOf = ({ subject, rank }: Pick<Wanted, 'subject' | 'rank'>): string => `${subject} ${rank}`;

/**
 * Issues the versions, revocations and new ids that leave these subjects with the wanted copies and no others.
 * Returns the subjects that gained or lost an id.
 */
export async function issue(
  tx: Db,
  view: Collection,
  {
    subjects,
    wanted,
    markings,
  }: { subjects: readonly string[]; wanted: readonly Wanted[]; markings: readonly NewVersion[] },
  now: number,
): Promise<Set<string>> {
  const rows = new Map((await findCopies(tx, view.key, subjects)).map((row) => [slotOf(row), row]));
  const liveIds = [...rows.values()].flatMap(({ id }) => id ?? []);
  const stored = await findNewest(tx, view.key, [...liveIds, ...markings.map(({ object }) => object.id)]);
  const versions = markings.filter(({ object }) => !stored.has(object.id));
  const changed = new Map<string, CopyRow>();
  const rescored: CopyRow[] = [];
  const servedAs = (row: CopyRow | undefined): StixObject | undefined => {
    const version = stored.get(row?.id ?? '');
    return version && JSON.parse(version.json);
  };

  const bases = new Map(wanted.map((copy) => [slotOf(copy), basisOf(copy.type, copy.content)]));
  for (const [slot, row] of rows) {
    const copy = bases.get(slot) === row.basis ? undefined : servedAs(row);
    if (!copy) continue;
    const object = renderRevocation(nextStamp(copy, now), remainsOfCopy(copy), row.peak_confidence, now);
    versions.push({ object, tlpRank: row.rank, owner: null });
    changed.set(slot, { ...row, id: null });
  }

  for (const { subject, rank, type, created: since, content } of wanted) {
    const slot = slotOf({ subject, rank });
    const row = changed.get(slot) ?? rows.get(slot);
    const copy = servedAs(row);
    if (copy && JSON.stringify(storedContent(copy)) === JSON.stringify(content)) continue;
    let stamp = copy && nextStamp(copy, now);
    const peak = peakConfidence(content, copy && row?.peak_confidence);
    if (!stamp) {
      const generation = (row?.generation ?? 0) + 1;
      const id = idOfCopy(type, view.id, subject, rank, generation);
      stamp = { type, id, created: Math.min(timestampMillis(since), now), modified: now };
      const basis = basisOf(type, content);
      changed.set(slot, { view: view.key, subject, rank, generation, id, basis, peak_confidence: peak });
    } else if (row && peak !== row.peak_confidence) rescored.push({ ...row, peak_confidence: peak });
    versions.push({ object: renderVersion(stamp, content), tlpRank: rank, owner: null });
  }

  await appendVersions(tx, view.key, versions, now);
  // A view keeps no history, in which withdrawn or redacted text could live on.
  const superseded = versions.flatMap(({ object }) => stored.get(object.id)?.dateAdded ?? []);
  await removeVersions(tx, view.key, superseded, now);
  await saveCopies(tx, [...changed.values(), ...rescored]);
  await reassert(tx, view, versions, now);
  return new Set([...changed.values()].map(({ subject }) => subject));
}

/**
 * Announces a pattern's active copies again after one that is not: benign, expired, postponed or revoked. A consumer
 * that goes by the pattern keeps what it heard last.
 */
export async function reassert(
  tx: Db,
  view: Collection,
  issued: readonly NewVersion[],
  now: number,
): Promise<void> {
  const heardSince = new Map<string, Set<string>>();
  for (const { object } of issued) {
    if (object.type !== 'indicator') continue;
    const isActive = stateOfObject(object, now) === 'active';
    if (isActive && heardSince.size === 0) continue;
    const subject = subjectOf({ ...object, indicator_types: undefined });
    if (isActive) heardSince.get(subject)?.add(object.id);
    else heardSince.set(subject, new Set([object.id]));
  }
  if (heardSince.size === 0) return;
  const rows = await findCopies(tx, view.key, [...heardSince.keys()]);
  const unheard = rows.filter(({ subject, id }) => id !== null && !heardSince.get(subject)?.has(id));
  const stored = await findNewest(
    tx,
    view.key,
    unheard.flatMap(({ id }) => id ?? []),
  );
  const versions: NewVersion[] = [];
  const superseded: number[] = [];
  // One that has yet to begin is announced only for want of an active one.
  for (const wanted of ['active', 'not-yet-valid']) {
    for (const { subject, id } of unheard) {
      const [version, heard] = [stored.get(id ?? ''), heardSince.get(subject)];
      if (!version || !heard || (wanted !== 'active' && heard.size > 1)) continue;
      const copy: StixObject = JSON.parse(version.json);
      if (stateOfObject(copy, now) !== wanted) continue;
      const object = renderVersion(nextStamp(copy, now), storedContent(copy));
      versions.push({ object, tlpRank: version.tlpRank, owner: null });
      superseded.push(version.dateAdded);
      heard.add(copy.id);
    }
  }
  await appendVersions(tx, view.key, versions, now);
  await removeVersions(tx, view.key, superseded, now);
}

/** The view as the author of its copies. Every caller may see it. */
export async function issueIdentity(tx: Db, view: Collection, now: number): Promise<void> {
  const id = identityIdOf(view);
  const stored = (await findNewest(tx, view.key, [id])).get(id);
  const before: StixObject | undefined = stored && JSON.parse(stored.json);
  if (before?.name === view.title) return;
  const stamp = before ? nextStamp(before, now) : { type: 'identity', id, created: now, modified: now };
  const object = renderVersion(stamp, { name: view.title, identity_class: 'system' });
  await appendVersions(tx, view.key, [{ object, tlpRank: 0, owner: null }], now);
}
