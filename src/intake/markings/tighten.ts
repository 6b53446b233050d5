// A marking can become stricter with no new version: platforms re-mark in place, and a definition can come late.

import { randomUUID } from 'node:crypto';
import { markingOfRank } from '../../mapping/publish/version.js';
import type { StixObject } from '../../stix/object.js';
import { formatTimestamp } from '../../stix/timestamp.js';
import { markedAs, tlpOfRank } from '../../stix/tlp.js';
import { slices } from '../../store/batch.js';
import { appendVersions } from '../../store/ledger/append.js';
import type { MarkingRank } from '../../store/ledger/gate.js';
import type { VersionHead } from '../../store/ledger/lookup.js';
import { defaultRank, type Scope } from '../scope.js';

const NOTICE =
  'These objects were marked more strictly at this time. Stop sharing the copies that you hold. ' +
  'If you may still read one, fetch it again for its marking; otherwise delete it.';

/** Whether a marking asks for more than a stored one. A level asks for more than the same by default, which can change. */
export function isStricter(
  { collection }: Pick<Scope, 'collection'>,
  rank: number,
  stored: MarkingRank,
): boolean {
  return stored === null ? rank > 0 && rank >= defaultRank(collection) : rank > stored;
}

/** The object with the standard marking of its rank, for where its own markings would tell a consumer less. */
export function withMarking(
  { mappings }: Pick<Scope, 'mappings'>,
  object: StixObject,
  rank: number,
): StixObject {
  return markedAs(object, tlpOfRank(rank), mappings.tlp.markingVersion);
}

/** The same for a stored text. One with a number that parsing would round stays as it is. */
export function textWithMarking(scope: Pick<Scope, 'mappings'>, json: string, rank: number): string {
  const object: StixObject = JSON.parse(json);
  return JSON.stringify(object) === json ? JSON.stringify(withMarking(scope, object, rank)) : json;
}

/**
 * Tells those who could read these versions that the objects now have a stricter rank. They may never be served the
 * objects again, and the bridge cannot revoke another's, so it publishes a note under the old marking.
 */
export async function announceTightening(
  { tx, collection, mappings, now }: Pick<Scope, 'tx' | 'collection' | 'mappings' | 'now'>,
  changes: Iterable<readonly [before: Pick<VersionHead, 'id' | 'tlpRank' | 'withheld'>, rank: MarkingRank]>,
): Promise<void> {
  const unmarked = defaultRank(collection);
  const idsByRank = new Map<MarkingRank, string[]>();
  for (const [{ id, tlpRank, withheld }, rank] of changes) {
    if (withheld || (rank ?? unmarked) <= (tlpRank ?? unmarked)) continue;
    const ids = idsByRank.get(tlpRank) ?? [];
    ids.push(id);
    idsByRank.set(tlpRank, ids);
  }
  for (const [tlpRank, ids] of idsByRank) {
    const notes = [...slices(ids)].map((some) => ({
      type: 'note',
      spec_version: '2.1',
      id: `note--${randomUUID()}`,
      created: formatTimestamp(now),
      modified: formatTimestamp(now),
      abstract: 'Marked more strictly',
      content: NOTICE,
      object_refs: some,
      ...(tlpRank !== null && { object_marking_refs: [markingOfRank(mappings, tlpRank).id] }),
    }));
    const versions = notes.map((object) => ({ object, tlpRank, owner: null }));
    await appendVersions(tx, collection.key, versions, now);
  }
}
