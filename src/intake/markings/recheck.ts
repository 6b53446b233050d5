// A second look at stored versions, after a marking turned out stricter or a release changed how markings are read.

import { tlpOfTag } from '../../mapping/values/tlp-tags.js';
import { customMarkingRefs, markingRank, meaningOfDefinition } from '../../stix/markings.js';
import type { StixObject } from '../../stix/object.js';
import { standardMarking } from '../../stix/standard-markings.js';
import { markingRefs, OPENCTI_AMBER_STRICT } from '../../stix/tlp.js';
import { differences } from '../../stix/versions.js';
import { listCollections } from '../../store/collections.js';
import { writeBatch } from '../../store/ledger/allowance.js';
import { completeTerms, disownVersions, type Raise, raiseRanks } from '../../store/ledger/amend.js';
import { appendVersions } from '../../store/ledger/append.js';
import { findVersions, readVersions, type StoredVersion } from '../../store/ledger/lookup.js';
import { removeVersions } from '../../store/ledger/remove.js';
import { advanceReview, nextReview } from '../../store/markings/reviews.js';
import { claimFromBatches } from '../outbox/carriers.js';
import { queueAsStored } from '../outbox/changes.js';
import type { IntakeParts } from '../requests.js';
import { defaultRank, inScope, type Scope } from '../scope.js';
import { Meanings } from './meanings.js';
import { isUntold } from './ranks.js';
import { announceTightening, isStricter, textWithMarking } from './tighten.js';

const VERSIONS_AT_ONCE = 2000;
/** So that one account's definitions cannot hold up delivery, or another's request, for long. */
const BATCHES_AT_ONCE = 10;
const NOBODY = { id: '', name: 'a partner', read: false, manage: false, maxTlp: 0 };

type Parsed = readonly [version: StoredVersion, object: StixObject];

/**
 * Works on the reviews that were asked for, in at most `batches` transactions that each hold the lock briefly.
 * It never loosens.
 */
export async function reviewMarkings(
  { store, mappings, clock, batchQuietMs: quietMs }: Omit<IntakeParts, 'logger'>,
  batches = BATCHES_AT_ONCE,
): Promise<void> {
  for (let done = 0; done < batches && (await nextReview(store.read)); done++) {
    await writeBatch(store, VERSIONS_AT_ONCE, async (tx, count) => {
      const review = await nextReview(tx);
      if (!review) return;
      const versions = await readVersions(tx, await advanceReview(tx, review, count));
      const collection = (await listCollections(tx)).find(({ key }) => key === review.collection);
      if (!collection || versions.length === 0) return;
      const parsed = versions.map((version): Parsed => [version, JSON.parse(version.json)]);
      await inScope({ tx, collection, pusher: NOBODY, mappings, now: clock.now(), quietMs }, (scope) =>
        reviewVersions(scope, parsed),
      );
    });
  }
}

async function reviewVersions(scope: Scope, parsed: readonly Parsed[]): Promise<void> {
  const { tx, collection } = scope;
  const pushed = parsed.filter(([{ id, owner }]) => owner !== null && !standardMarking(id));
  const unindexed = pushed.filter(
    ([, object]) =>
      customMarkingRefs(object).length > 0 || markingRefs(object).includes(OPENCTI_AMBER_STRICT),
  );
  await completeTerms(
    tx,
    collection.key,
    unindexed.map(([version]) => version),
  );

  const definitions = pushed.filter(([{ type, newest }]) => type === 'marking-definition' && newest);
  const meanings = await Meanings.load(scope, [
    ...definitions.map(([{ id }]) => id),
    ...pushed.flatMap(([, object]) => customMarkingRefs(object)),
  ]);
  for (const [{ id, owner }, object] of definitions)
    meanings.claim(id, owner ?? '', meaningOfDefinition(object));
  await meanings.save(tx);

  await raiseLoose(scope, meanings, pushed);
  for (const each of parsed) await restoreStandard(scope, each);
}

async function raiseLoose(scope: Scope, meanings: Meanings, pushed: readonly Parsed[]): Promise<void> {
  const { tx, collection, mappings, now } = scope;
  const raises: Raise[] = [];
  const newest: [StoredVersion, number][] = [];
  for (const [version, object] of pushed) {
    const { id, versionKey, owner, tlpRank } = version;
    const stated = markingRank(
      object,
      (marking) => meanings.inRetrospect(marking, owner ?? ''),
      (label) => tlpOfTag(mappings, label),
    );
    // An unmarked version that states a looser level than the default keeps the default, for good.
    const rank = stated ? Math.max(stated, tlpRank ?? defaultRank(collection)) : 0;
    if (!isStricter(scope, rank, tlpRank)) continue;
    const restate = (json: string): string => textWithMarking(scope, json, rank);
    const isTold = !isUntold(scope, meanings, object, stated ?? 0);
    raises.push({ id, versionKey, rank, restate: isTold ? undefined : restate });
    if (version.newest) newest.push([version, rank]);
  }
  await raiseRanks(tx, collection.key, raises, { unmarkedRank: defaultRank(collection), now });
  await announceTightening(scope, newest);
  for (const owner of new Set(newest.map(([version]) => version.owner ?? ''))) {
    const ids = newest.flatMap(([version]) => (version.owner === owner ? version.id : []));
    // Without UPDATE a value stays in its batch, which must not leave under the old marking.
    await claimFromBatches(scope, owner, ids);
    await queueAsStored(scope, owner, ids);
  }
}

/** Takes a standard marking's id from the partner that was first to send it. */
async function restoreStandard({ tx, collection, now }: Scope, [version, object]: Parsed): Promise<void> {
  const standard = standardMarking(version.id);
  if (!standard) return;
  if (differences(object, standard).length === 0 && !version.withheld)
    return disownVersions(tx, [version.dateAdded]);
  await removeVersions(tx, collection.key, [version.dateAdded], now);
  if ((await findVersions(tx, collection.key, [standard.id])).size === 0)
    await appendVersions(tx, collection.key, [{ object: standard, tlpRank: 0, owner: null }], now);
}
