import { markingOf } from '../ledger/reader.js';
import type { Weighable } from '../ledger/weights.js';
import { weigh } from '../ledger/weights.js';
import type { Flag } from '../mapping/values/guarded.js';
import { flagsOn, patternOfAny } from '../mapping/values/guarded.js';
import { valuesOfIndicator } from '../mapping/values/stix-values.js';
import type { TypedValue } from '../mapping/values/value.js';
import { isNegative } from '../stix/feedback.js';
import type { StixObject } from '../stix/object.js';
import { isJsonObject } from '../stix/object.js';
import { formatTimestamp } from '../stix/timestamp.js';
import { tlpRank } from '../stix/tlp.js';
import { isBenign, LAST_INSTANT, periodOf } from '../stix/validity.js';
import { groupBy } from '../store/batch.js';
import type { Collection } from '../store/collections.js';
import type { StoredVersion } from '../store/ledger/lookup.js';
import { findNewest } from '../store/ledger/lookup.js';
import type { Db } from '../store/store.js';
import { findMembers } from '../store/views/members.js';
import { mentionOf } from '../values/standing.js';
import { exclusion } from './filter.js';
import { subjectOf } from './subject.js';
import type { Member, View } from './view.js';

/** What a view makes of one object of a source. */
export interface Appraisal {
  readonly version: StoredVersion;
  /** As the view takes it: with the confidence, the validity and the values that count. */
  readonly object: StixObject;
  readonly rank: number;
  /** Why the view leaves it out, if it does. */
  readonly exclusion: string | undefined;
  /** The first guard on an indicator that passes the filter, whether or not the view's guards are on. */
  readonly guarded: Flag | undefined;
  readonly keys: readonly string[];
  readonly organisations: readonly string[];
}

/** All of a sighting or an opinion that does not say who was hit. References are dropped from every copy. */
const ANONYMOUS =
  /^(?:type|spec_version|id|created|modified|revoked|count|first_seen|last_seen|opinion|confidence|granular_markings|x_bridge_via)$|_refs?$/;

export async function appraise(
  db: Db,
  view: View,
  source: Collection,
  versions: readonly StoredVersion[],
): Promise<Appraisal[]> {
  const { mappings } = view.rules;
  const read = versions.map((version) => {
    const object: StixObject = JSON.parse(version.json);
    const isLive = object.type === 'indicator' && !version.revoked;
    return { version, object, isLive, values: isLive ? valuesOfIndicator(mappings, object) : [] };
  });
  const mentions = read.flatMap(
    ({ version: { id, owner, dateAdded, tlpRank }, object, isLive, values }): Weighable[] => {
      if (!isLive) return [];
      const said = {
        ...mentionOf(object),
        role: 'indicated' as const,
        collection: source.key,
        id,
        owner,
        dateAdded,
        tlpRank,
      };
      return (values.length > 0 ? values : [{ key: '', type: null }]).map(({ key, type }) => ({
        ...said,
        key,
        type,
      }));
    },
  );
  const weighed = groupBy(
    await weigh(db, view.rules, view.sources, mentions, view.collection),
    ({ id }) => id,
  );
  return read.map(({ version, object, values }) => {
    const rank = tlpRank(markingOf(version, source));
    const own = weighed.get(version.id);
    const found: Found = own
      ? ofIndicator(view, version, object, values, own)
      : { object: ofOther(view, version, object), keys: [] };
    const { guarded, refusal, keys } = found;
    const filtered = exclusion(view.filter, found.object, rank);
    return {
      version,
      object: found.object,
      rank,
      exclusion: filtered ?? refusal,
      guarded: filtered || isBenign(object) ? undefined : guarded,
      keys,
      organisations: own?.[0].organisations ?? [],
    };
  });
}

interface Found extends Pick<Appraisal, 'object' | 'keys'> {
  readonly guarded?: Flag | undefined;
  readonly refusal?: string | undefined;
}

function ofIndicator(
  { rules: { mappings, guards, contributors }, collection: { settings } }: View,
  { owner }: StoredVersion,
  indicator: StixObject,
  values: readonly TypedValue[],
  mentions: readonly [Weighable, ...Weighable[]],
): Found {
  const guardOf = new Map(mentions.map(({ key, guard }) => [key, guard]));
  const [guarded] = [
    ...values.flatMap(({ key, value }): Flag[] => {
      const reason = guardOf.get(key);
      return reason ? [{ value, action: 'guard', reason }] : [];
    }),
    ...flagsOn(mappings, guards, indicator, values).filter(({ action }) => action === 'guard'),
  ];
  // One guarded value must not take the real threats that a pattern names beside it.
  const isCut = settings.guards && guarded !== undefined;
  const kept = isCut ? values.filter(({ key }) => !guardOf.get(key)) : values;
  const counted = mentions.filter(({ guard }) => !isCut || !guard);
  const until = counted.reduce((earliest, each) => Math.min(earliest, each.until), Number.POSITIVE_INFINITY);
  const object = {
    ...withConfidence(
      indicator,
      mentions[0].confidence,
      contributors.get(owner ?? '')?.maxConfidence ?? null,
    ),
    ...(isCut &&
      kept.length > 0 && { pattern: patternOfAny(mappings, kept), name: kept.map(({ value }) => value)[0] }),
    ...(Number.isFinite(until) &&
      until !== periodOf(indicator).until && { valid_until: formatTimestamp(Math.min(until, LAST_INSTANT)) }),
  };
  const isFeedback = owner !== null && !settings.inherited && isBenign(indicator);
  const refusal = isFeedback
    ? "a partner's benign indicator is feedback"
    : isCut && kept.length === 0
      ? `a guard holds it back, since ${guarded.reason}`
      : undefined;
  return { object, guarded, refusal, keys: kept.map(({ key }) => key) };
}

function ofOther(
  { rules, collection }: View,
  { owner, type }: StoredVersion,
  object: StixObject,
): StixObject {
  if (owner === null) return object;
  const most = rules.contributors.get(owner)?.maxConfidence ?? null;
  const stated = typeof object.confidence === 'number' ? Math.min(object.confidence, most ?? 100) : null;
  const cut = withConfidence(object, stated, most);
  if (collection.settings.inherited || (type !== 'sighting' && type !== 'opinion')) return cut;
  const kept = Object.entries(cut).filter(([name]) => ANONYMOUS.test(name));
  return {
    ...(Object.fromEntries(kept) as StixObject),
    ...(isNegative(object) && { x_opencti_negative: true }),
  };
}

/** OpenCTI goes by a score of its own, which the cut must reach too. */
function withConfidence(object: StixObject, confidence: number | null, most: number | null): StixObject {
  const cut = (score: unknown): unknown =>
    typeof score === 'number' ? Math.min(score, most ?? score) : score;
  const { x_opencti_score: score, extensions } = object;
  return {
    ...object,
    ...(confidence !== null && { confidence }),
    ...(score !== undefined && { x_opencti_score: cut(score) }),
    ...(most !== null &&
      isJsonObject(extensions) && {
        extensions: Object.fromEntries(
          Object.entries(extensions).map(([id, each]) => [
            id,
            isJsonObject(each) && 'score' in each ? { ...each, score: cut(each.score) } : each,
          ]),
        ),
      }),
  };
}

/** What the view makes of a source's objects as they are now, and those of them that pass its filter. */
export async function judge(
  db: Db,
  view: View,
  source: number,
  ids: readonly string[],
): Promise<{ members: Member[]; appraisals: Appraisal[] }> {
  const collection = view.sources.get(source);
  if (!collection) return { members: [], appraisals: [] };
  const rows = await findMembers(db, { view: view.collection.key, source }, ids);
  const before = new Map(rows.map((row) => [row.id, row]));
  const served = [...(await findNewest(db, source, ids)).values()].filter(({ withheld }) => !withheld);
  const appraisals = await appraise(db, view, collection, served);
  const members = appraisals.flatMap(({ version, object, rank, exclusion, keys, organisations }) => {
    if (exclusion) return [];
    const row = before.get(object.id);
    // One that was set apart from a namesake stays so.
    const subject = row && object.type !== 'indicator' ? row.subject : subjectOf(object);
    const since = row?.subject === subject && row.rank === rank ? row.since : version.dateAdded;
    return { source, object, rank, subject, since, pushed: version.owner !== null, keys, organisations };
  });
  return { members, appraisals };
}
