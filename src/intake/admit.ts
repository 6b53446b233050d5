import { isContainer } from '../mapping/drafts/report.js';
import type { Flag } from '../mapping/values/guarded.js';
import { customMarkingRefs } from '../stix/markings.js';
import type { StixObject } from '../stix/object.js';
import { formatTimestamp, timestampKey } from '../stix/timestamp.js';
import { slices } from '../store/batch.js';
import { isRepublished } from '../store/collections.js';
import { type Raise, raiseRanks } from '../store/ledger/amend.js';
import { appendVersions, type NewVersion } from '../store/ledger/append.js';
import { gateBit } from '../store/ledger/gate.js';
import { withholdObjects } from '../store/ledger/remove.js';
import type { Entry } from '../store/statuses/statuses.js';
import { namesSuppressed, reviewObjects } from '../suppression/withhold.js';
import type { Guards } from '../values/guards.js';
import type { Suppressions } from '../values/suppressions.js';
import type { Candidate } from './candidates.js';
import { noteFeedback } from './feedback.js';
import { describeFlags, flagsOfCandidate } from './flags.js';
import { History } from './history.js';
import type { Decision } from './judge.js';
import { judge } from './judge.js';
import { judgeDefinitions } from './markings/definitions.js';
import { Meanings } from './markings/meanings.js';
import { isUntold, loadRanker } from './markings/ranks.js';
import { announceTightening, textWithMarking, withMarking } from './markings/tighten.js';
import { MESSAGE } from './messages.js';
import { carriersOf, claimFromBatches, waitOnAny } from './outbox/carriers.js';
import { queueChanges, remainsOf } from './outbox/changes.js';
import { queueEdit } from './outbox/edits.js';
import { noteRepeats } from './repeats.js';
import type { Change } from './scope.js';
import { defaultRank, type Scope } from './scope.js';
import type { Outcome } from './status.js';
import { type Fate, failed, succeeded, waiting } from './status.js';
import { whyUnsent } from './unsent.js';
import { checkWorkload } from './workload.js';

/** What is in force for values. */
export interface Lists {
  readonly suppressions: Suppressions;
  readonly guards: Guards;
}

/** What a request comes to. */
interface Plan {
  readonly decisions: Decision[];
  readonly versions: NewVersion[];
  readonly raises: Raise[];
  readonly changes: Map<string, Change>;
  /** The ids that were stored before their last version came. */
  readonly revised: Set<string>;
}

/** Stores some of a request's objects and their outbox work, and says what became of each. Throws `EnvelopeError`. */
export async function admit(
  scope: Scope,
  candidates: readonly Candidate[],
  { suppressions, guards }: Lists,
): Promise<Outcome[]> {
  const { tx, collection, now } = scope;
  if (candidates.length === 0) return [];
  const history = await History.load(scope, candidates);
  const plan = await decide(scope, history, candidates);
  const { decisions, versions, revised } = plan;
  await checkWorkload(
    scope,
    candidates.map(({ object }) => object.id),
    [...plan.changes.values()],
  );
  let stored: History['stored'] | undefined = history.stored;
  for (const slice of slices(versions)) {
    await appendVersions(tx, collection.key, slice, now, stored);
    stored = undefined;
  }
  if (isRepublished(collection)) {
    // What pollers were given before the setting changed stays served: they need its later versions, its revocation above all.
    const ids = versions.map(({ object }) => object.id).filter((id) => !history.stored.has(id));
    await withholdObjects(tx, collection.key, ids, now);
  }
  await tighten(scope, history, plan);
  const changes = [...plan.changes.values()];
  const fates = await queueChanges(scope, changes);
  const suspects = changes.filter(
    ({ id, object }) => revised.has(id) || (object && namesSuppressed(scope.mappings, suppressions, object)),
  );
  const safelisted = new Set<string>();
  for (const ids of slices(suspects.map(({ id }) => id))) {
    for (const id of await reviewObjects(scope, suppressions, ids)) safelisted.add(id);
  }
  const repeats = await stillPending(scope, decisions);
  await noteRepeats(scope, history, decisions);
  const counted = await noteFeedback(scope, history, decisions);

  const outcomes: Outcome[] = [];
  for (const decision of decisions) {
    const { candidate, ruling, doubt } = decision;
    const { id } = candidate.object;
    const fate = await fateOf(scope, decision, ruling.kind === 'repeat' ? repeats : fates);
    const isLive = candidate.object.type === 'indicator' && ruling.kind !== 'fail' && !safelisted.has(id);
    const flags = isLive ? flagsOfCandidate(scope, guards, candidate) : [];
    const remark = remarkOn(
      decision,
      flags,
      safelisted.has(id) ? MESSAGE.safelisted : counted.get(candidate),
    );
    const isNews = ruling.kind === 'shadow' || (ruling.kind === 'store' && ruling.isNewest);
    const guard = isNews ? flags.find(({ action }) => action === 'guard') : undefined;
    const entry: Entry = remark ? [id, decision.version, remark] : [id, decision.version];
    outcomes.push({
      candidate,
      fate,
      entry,
      doubt,
      guard,
      isKnown: history.stored.has(id),
      isStored: ruling.kind === 'store',
    });
  }
  return outcomes;
}

/** Judges the candidates in order, each against the collection and those before it. */
async function decide(scope: Scope, history: History, candidates: readonly Candidate[]): Promise<Plan> {
  const meanings = await Meanings.load(
    scope,
    candidates.flatMap(({ object }) =>
      customMarkingRefs(object).concat(object.type === 'marking-definition' ? object.id : []),
    ),
  );
  const settled = await judgeDefinitions(scope, history, meanings, candidates);
  const rankOf = await loadRanker(scope, meanings, candidates);
  const arrival = formatTimestamp(scope.now);
  const decisions: Decision[] = [];
  const versions: NewVersion[] = [];
  const raises: Raise[] = [];
  const substituted = new Set<string>();
  const changes = new Map<string, Change>();
  const revised = new Set<string>();

  for (const candidate of candidates) {
    const { object, exactJson, values } = candidate;
    const { id } = object;
    const { own, served: tlpRank, published, doubt } = rankOf(candidate);
    // A bridge that cannot tag sends a value under the marking that it came with.
    const sentRank = scope.collection.upstream.update ? tlpRank : own;
    const ruling = settled.get(candidate) ?? judge(scope, history, candidate, own);
    const version = candidate.version ?? ('stored' in ruling ? ruling.stored.version : arrival);
    const isRanked = ruling.kind === 'store' || ruling.kind === 'tighten' || ruling.kind === 'shadow';
    decisions.push({ candidate, ruling, version, rank: own, doubt: isRanked ? doubt : undefined });
    const served = (): StixObject =>
      own !== null && !exactJson && isUntold(scope, meanings, object, own)
        ? withMarking(scope, object, own)
        : object;

    if (ruling.kind === 'store') {
      const { owner } = ruling;
      if (history.newest(id)) revised.add(id);
      const [versionKey, revoked] = [timestampKey(version), object.revoked === true];
      history.add(id, {
        version,
        versionKey,
        owner,
        gate: gateBit(tlpRank),
        tlpRank,
        revoked,
        withheld: false,
        source: candidate,
      });
      versions.push({ object: served(), json: exactJson, version, tlpRank, owner });
      if (ruling.isNewest)
        changes.set(id, { id, owner, object, isNew: !revised.has(id), tlpRank: sentRank, values, published });
    } else if (ruling.kind === 'tighten') {
      const { stored, rest } = ruling;
      const newest = history.newest(id) ?? stored;
      const rank = Math.max(ruling.rank, tlpRank ?? 0);
      const text = stored === newest && !rest ? (exactJson ?? JSON.stringify(served())) : undefined;
      const restate = (json: string): string => text ?? textWithMarking(scope, json, ruling.rank);
      raises.push({ id, versionKey: newest.versionKey, rank, restate });
      history.add(id, { ...stored, tlpRank: rank, source: text ?? stored.source });
      if (stored !== newest) history.add(id, { ...newest, tlpRank: Math.max(rank, newest.tlpRank ?? 0) });
      changes.set(id, { id, owner: newest.owner ?? '', object, tlpRank: rank, values, published });
    } else if (ruling.kind === 'reserved') {
      if (!ruling.substitute || history.newest(id) || substituted.has(id)) continue;
      substituted.add(id);
      versions.push({ object: ruling.substitute, tlpRank: 0, owner: null });
    } else if (ruling.kind === 'shadow' && !isContainer(object.type)) {
      changes.set(id, {
        id,
        owner: scope.pusher.id,
        object,
        isNew: false,
        tlpRank: sentRank,
        values,
        published,
      });
    }
  }
  return { decisions, versions, raises, changes, revised };
}

/** Applies the stricter markings that came with no new version, and tells pollers of all that became stricter. */
async function tighten(scope: Scope, history: History, { raises, changes }: Plan): Promise<void> {
  const { tx, collection, now } = scope;
  await raiseRanks(tx, collection.key, raises, { unmarkedRank: defaultRank(collection), now });
  const raised = [...new Set(raises.map(({ id }) => id))].flatMap((id) => changes.get(id) ?? []);
  for (const owner of new Set(raised.map((change) => change.owner))) {
    for (const ids of slices(raised.flatMap((change) => (change.owner === owner ? change.id : [])))) {
      // Without UPDATE a value stays in its batch, which must not leave under the old marking.
      await claimFromBatches(scope, owner, ids);
      for (const change of await remainsOf(scope, owner, ids))
        changes.set(change.id, { ...changes.get(change.id), ...change });
    }
  }
  await announceTightening(
    scope,
    [...history.stored].flatMap(([id, versions]) =>
      versions.slice(-1).map((before) => [before, history.newest(id)?.tlpRank ?? null] as const),
    ),
  );
}

function remarkOn(
  { candidate, ruling, doubt }: Decision,
  flags: readonly Flag[],
  other: string | undefined,
): string {
  const remarks = [
    ruling.kind === 'tighten' && MESSAGE.tightened,
    ruling.kind === 'tighten' && ruling.rest?.kind === 'repeat' && ruling.rest.message,
    doubt && `It counts as TLP:RED, because ${doubt}.`,
    other,
    flags.length > 0 && describeFlags(flags),
    candidate.note,
  ];
  return remarks.filter(Boolean).join(' ');
}

/** A repeat is pending for as long as the original is. */
async function stillPending(scope: Scope, decisions: readonly Decision[]): Promise<Map<string, Fate>> {
  const idsByOwner = new Map<string, string[]>();
  for (const { candidate, ruling } of decisions) {
    if (ruling.kind !== 'repeat' || ruling.stored.owner === null) continue;
    if (candidate.values.length === 0 && !isContainer(candidate.object.type)) continue;
    const ids = idsByOwner.get(ruling.stored.owner) ?? [];
    ids.push(candidate.object.id);
    idsByOwner.set(ruling.stored.owner, ids);
  }
  const fates = new Map<string, Fate>();
  for (const [owner, ids] of idsByOwner) {
    for (const slice of slices(ids)) {
      for (const [id, carriers] of await carriersOf(scope, owner, slice)) {
        const wait = waitOnAny(carriers, 'repeat');
        if (wait) fates.set(id, waiting(wait));
      }
    }
  }
  return fates;
}

function fateOf(
  scope: Scope,
  { candidate, ruling, version, rank }: Decision,
  fates: ReadonlyMap<string, Fate>,
): Fate | Promise<Fate> {
  const { object } = candidate;
  if (ruling.kind === 'fail') return failed(ruling.reason);
  if (ruling.kind === 'reserved') return succeeded(MESSAGE.reserved);
  if (ruling.kind === 'tighten') {
    if (ruling.rest?.kind === 'fail') return failed(ruling.rest.reason);
    if (fates.has(object.id) && !scope.collection.upstream.update) return failed(MESSAGE.markingNeedsUpdate);
  }
  if (ruling.kind === 'edit') return queueEdit(scope, { object, version, rank }, ruling.published);
  if (ruling.kind === 'repeat') return fates.get(object.id) ?? succeeded(ruling.message);
  if (ruling.kind === 'store' && !ruling.isNewest) return succeeded(MESSAGE.olderVersion);
  const fate = fates.get(object.id);
  if (fate) return fate;
  if (scope.collection.kind === 'local') return succeeded(MESSAGE.local);
  if (isContainer(object.type)) return succeeded(MESSAGE.repeat);
  if (isRepublished(scope.collection)) return succeeded(MESSAGE.notRepublished);
  if (object.type !== 'indicator') return succeeded(MESSAGE.noEquivalent);
  return succeeded(whyUnsent(scope.mappings, object));
}
