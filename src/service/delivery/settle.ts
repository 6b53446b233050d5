import { MESSAGE, upstreamReports } from '../../intake/messages.js';
import {
  carriersOf,
  moveToBatches,
  reportsHolding,
  unsentMembers,
  waitOnAny,
} from '../../intake/outbox/carriers.js';
import { queueAsStored } from '../../intake/outbox/changes.js';
import { reachOf, type Scope } from '../../intake/scope.js';
import { type Fate, failed, Grouping, succeeded, waiting } from '../../intake/status.js';
import { isContainer } from '../../mapping/drafts/report.js';
import { typeOfId } from '../../stix/identifier.js';
import { timestampKey } from '../../stix/timestamp.js';
import { tlpRank } from '../../stix/tlp.js';
import {
  findVersions,
  readInBatches,
  type StoredVersion,
  type VersionHead,
} from '../../store/ledger/lookup.js';
import { removeVersions } from '../../store/ledger/remove.js';
import { addFailure } from '../../store/outbox/failures.js';
import type { OutboxItem } from '../../store/outbox/outbox.js';
import { type Entry, regroup, type WaitingGroup } from '../../store/statuses/statuses.js';
import type { Obstacle } from './part-writer.js';
import type { Rendering } from './render.js';
import type { Receipt } from './send.js';

/** One attempt at an item: the item as it was then, what it should have said, and who waits for it. */
export interface Attempt {
  readonly item: OutboxItem;
  readonly rendering: Rendering | undefined;
  readonly groups: readonly WaitingGroup[];
}

const OBSTACLES: Record<Obstacle, (report: string) => string> = {
  edited: (report) => `An analyst has edited ${report}, so it was not overwritten.`,
  gone: (report) => `An analyst has deleted or moved ${report}, so it was not written again.`,
  frozen: (report) => `The bridge lacks the UPDATE permission, so ${report} was left as it is.`,
};

/** Tells each waiting status what became of its objects. */
export async function settleDelivered(scope: Scope, attempt: Attempt, receipt: Receipt): Promise<void> {
  const { item, rendering } = attempt;
  const { reportIds, holders, obstacle, warnings } = receipt;
  // Which batch a value went into shows how strictly the enclave already marks it.
  const namesBatches = attempt.groups.every(({ pusher }) => reachOf(JSON.parse(pusher)) >= tlpRank('red'));
  const named = item.kind === 'batch' && !namesBatches ? () => 'an upstream batch report' : upstreamReports;
  const left =
    obstacle &&
    `${OBSTACLES[obstacle.kind](named([obstacle.reportId]))} This version is kept in the collection.`;

  const placed = new Map<string, string>();
  for (const [id, keys] of rendering?.members ?? []) {
    // A value that the description lists is not among the draft's own.
    const reports = keys.map((key) => (rendering?.draft.values.has(key) ? holders.get(key) : reportIds[0]));
    if (receipt.message) placed.set(id, receipt.message);
    else if (reports.every((report) => report !== undefined)) {
      placed.set(id, `Went into ${named([...new Set(reports)])}.`);
    }
  }
  const unplaced = idsOf(attempt.groups).filter((id) => !placed.has(id) && !isContainer(typeOfId(id)));
  if (obstacle && rendering?.subject) {
    const unsent = (await unsentMembers(scope, item)).filter(
      (id) => rendering.members.has(id) && !placed.has(id),
    );
    await moveToBatches(scope, item, rendering.rank, unsent);
  }
  const elsewhere = await otherHomes(scope, item, unplaced);
  const nameable = [...elsewhere].map(
    ([id, carriers]) => [id, carriers.filter(({ kind }) => namesBatches || kind !== 'batch')] as const,
  );
  for (const [id, reports] of await reportsHolding(scope, item.owner, new Map(nameable))) {
    placed.set(id, `Went into ${upstreamReports(reports)}.`);
  }

  await resolve(scope, attempt, ([id], group) => {
    const { purpose } = group;
    const wait = waitOnAny(elsewhere.get(id), purpose);
    if (wait) return waiting(wait);
    if (purpose === 'repeat' && group.account !== item.owner) return succeeded(MESSAGE.repeat);
    const there = reportIds.length > 0 && named(reportIds);
    if (purpose === 'withdraw')
      return succeeded(left || (there ? `Withdrawn from ${there}.` : MESSAGE.notSent));
    if (isContainer(typeOfId(id))) {
      const outcome = receipt.message ?? left ?? (there ? `Delivered as ${there}.` : MESSAGE.notSent);
      return succeeded([outcome, ...warnings].join(' '));
    }
    return succeeded(placed.get(id) ?? (elsewhere.get(id)?.length ? MESSAGE.unchanged : MESSAGE.notSent));
  });
}

/**
 * Fails the versions that the service refused, takes them out of the collection and keeps them for the operator.
 * A refused report's members go on alone, and a revocation stays served whatever the service says.
 */
export async function settleRefused(scope: Scope, attempt: Attempt, reason: string): Promise<void> {
  const { tx, collection, now } = scope;
  const { item, rendering, groups } = attempt;
  const sending = groups.filter(({ purpose }) => purpose === 'send');
  if (item.kind === 'report')
    await moveToBatches(scope, item, rendering?.rank ?? null, await unsentMembers(scope, item));
  const doomed = await doomedVersions(scope, attempt, sending);
  const doomedIds = new Set(item.kind === 'batch' ? idsOf(sending) : doomed.map(({ id }) => id));
  const pusher = JSON.stringify(scope.pusher);
  const keep = (objects: readonly StoredVersion[]): Promise<void> =>
    addFailure(tx, { collection: collection.key, outbox: item.key, pusher, reason, failedAt: now, objects });
  if (doomed.length === 0) await keep([]);
  // Large objects make several failures, each of which intake can take again.
  for await (const objects of readInBatches(tx, doomed)) await keep(objects);
  await removeVersions(
    tx,
    collection.key,
    doomed.map(({ dateAdded }) => dateAdded),
    now,
  );
  await queueAsStored(scope, item.owner, [...doomedIds]);

  const refusal = rendering?.refusal ?? `The service refused it: ${reason}`;
  const elsewhere = await otherHomes(scope, item, idsOf(groups));
  await resolve(scope, attempt, ([id, version], group) => {
    const { purpose } = group;
    const isRendered = item.kind === 'batch' || timestampKey(version) === rendering?.subject?.versionKey;
    if (doomedIds.has(id) && isRendered && purpose !== 'withdraw') return failed(refusal);
    // What is left of the item has been queued again, and may yet get through.
    if (doomed.length > 0) return waiting(group);
    if (purpose === 'withdraw')
      return failed(`${refusal} (The collection serves this version all the same.)`);
    const wait = waitOnAny(elsewhere.get(id), purpose);
    if (wait) return waiting(wait);
    if (purpose === 'repeat') return succeeded(MESSAGE.repeat);
    return elsewhere.get(id)?.length ? succeeded(MESSAGE.unchanged) : failed(refusal);
  });
}

async function doomedVersions(
  { tx, collection }: Scope,
  { item, rendering }: Attempt,
  sending: readonly WaitingGroup[],
): Promise<VersionHead[]> {
  const sent = new Set(
    sending.flatMap(({ entries }) => entries.map(([id, version]) => `${id} ${timestampKey(version)}`)),
  );
  const subject = rendering?.subject;
  const heads = [
    ...(
      await findVersions(
        tx,
        collection.key,
        subject ? [subject.id] : item.kind === 'batch' ? idsOf(sending) : [],
      )
    ).values(),
  ].flat();
  const doomed = heads.filter(
    ({ id, versionKey, owner, revoked }) =>
      owner === item.owner &&
      !revoked &&
      sent.has(`${id} ${versionKey}`) &&
      (!subject || subject.versionKey === versionKey),
  );
  return doomed.sort((a, b) => a.dateAdded - b.dateAdded);
}

async function otherHomes(
  scope: Scope,
  item: OutboxItem,
  ids: readonly string[],
): Promise<Map<string, OutboxItem[]>> {
  const carriers = await carriersOf(scope, item.owner, ids);
  return new Map([...carriers].map(([id, items]) => [id, items.filter(({ key }) => key !== item.key)]));
}

async function resolve(
  { tx, now }: Scope,
  { groups }: Attempt,
  fateOf: (entry: Entry, group: WaitingGroup) => Fate,
): Promise<void> {
  const grouping = new Grouping();
  for (const group of groups) {
    for (const entry of group.entries) grouping.add(group.statusId, fateOf(entry, group), entry);
  }
  await regroup(tx, groups, grouping.groups, now);
}

function idsOf(groups: readonly WaitingGroup[]): string[] {
  return [...new Set(groups.flatMap(({ entries }) => entries.map(([id]) => id)))];
}
