// An object's carriers are the outbox items that carry its values: its owner's reports that list it, and batches.

import { weightOf } from '../../mapping/drafts/parts.js';
import { isContainer } from '../../mapping/drafts/report.js';
import { typeOfId, uuidOfId } from '../../stix/identifier.js';
import { bySize } from '../../store/ledger/allowance.js';
import { listingsOf, membersOf } from '../../store/outbox/members.js';
import type { OutboxItem } from '../../store/outbox/outbox.js';
import { loadParts } from '../../store/outbox/parts.js';
import {
  batchesOfObjects,
  leaveBatches,
  measureValues,
  type PushedValue,
  updateValues,
  valuesOfObjects,
} from '../../store/outbox/values.js';
import { type Purpose, unsentIds, type Wait } from '../../store/statuses/statuses.js';
import type { Scope } from '../scope.js';

/** What a value's row takes in memory beside its text. */
const ROW_BYTES = 400;

/** The carriers of those of an account's objects that the service is to have. A report is its own carrier. */
export async function carriersOf(
  scope: Scope,
  owner: string,
  ids: readonly string[],
): Promise<Map<string, OutboxItem[]>> {
  const { tx, collection, queue } = scope;
  const batches = await batchesOfObjects(tx, { collection: collection.key, account: owner, ids });
  const keys = await listingsOf(tx, collection.key, [...batches.keys()]);
  for (const [id, list] of batches) keys.set(id, [...(keys.get(id) ?? []), ...list]);
  await queue.load([...keys.values()].flat());

  const carriers = new Map<string, OutboxItem[]>();
  for (const [id, list] of keys) {
    carriers.set(
      id,
      queue.get(list).filter((item) => item.owner === owner),
    );
  }
  for (const id of ids.filter((candidate) => isContainer(typeOfId(candidate)))) {
    const item = await queue.find(owner, uuidOfId(id));
    if (item) carriers.set(id, [item]);
  }
  return carriers;
}

/** The upstream reports that hold each object's values, among the parts of these carriers. */
export async function reportsHolding(
  scope: Scope,
  owner: string,
  carriers: ReadonlyMap<string, readonly OutboxItem[]>,
): Promise<Map<string, string[]>> {
  const holders = new Map<string, string>();
  for (const { key: outbox } of new Set([...carriers.values()].flat())) {
    for (const { reportId, keys } of await loadParts(scope.tx, outbox)) {
      if (reportId !== null) for (const key of keys) holders.set(`${outbox} ${key}`, reportId);
    }
  }
  const found = new Map<string, string[]>();
  if (holders.size === 0) return found;
  for await (const values of ownValuesInRuns(scope, owner, [...carriers.keys()])) {
    for (const [id, rows] of values) {
      const reports = (carriers.get(id) ?? []).flatMap((carrier) =>
        rows.flatMap((row) => holders.get(`${carrier.key} ${row.value_key}`) ?? []),
      );
      if (reports.length > 0) found.set(id, [...new Set(reports)]);
    }
  }
  return found;
}

/** A wait on the first of these items that the service has yet to get. */
export function waitOnAny(items: readonly OutboxItem[] | undefined, purpose: Purpose): Wait | undefined {
  const item = items?.find(({ queued_at }) => queued_at !== null);
  return item && { outbox: item.key, revision: item.revision, purpose };
}

/** Takes a report's members out of batches that have not left yet, since the report will carry them. */
export function claimFromBatches(
  { tx, collection }: Scope,
  owner: string,
  members: readonly string[],
): Promise<void> {
  return leaveBatches(tx, { collection: collection.key, account: owner, ids: members }, 'unsealed');
}

/** Takes what a report dropped out of batches too, so that the order of arrival makes no difference. */
export async function releaseFromBatches(
  scope: Scope,
  owner: string,
  dropped: readonly string[],
): Promise<void> {
  if (dropped.length === 0) return;
  const carriers = await carriersOf(scope, owner, dropped);
  const unlisted = dropped.filter((id) => !carriers.get(id)?.some((item) => item.kind === 'report'));
  await unbatch(scope, owner, unlisted);
}

export async function unbatch(
  { tx, collection, queue }: Scope,
  owner: string,
  ids: readonly string[],
): Promise<void> {
  const owned = { collection: collection.key, account: owner, ids };
  const batches = [...new Set([...(await batchesOfObjects(tx, owned)).values()].flat())];
  await queue.load(batches);
  for (const batch of queue.get(batches)) if (queue.canRewrite(batch)) queue.touch(batch);
  await leaveBatches(tx, owned, 'all');
}

/** A report's members that the service has yet to get. One that it claimed from a batch still waits on that batch. */
export async function unsentMembers({ tx }: Scope, report: OutboxItem): Promise<string[]> {
  const unsent = await unsentIds(tx, report);
  return (await membersOf(tx, report.key)).filter((id) => unsent.has(id));
}

/** Moves members that neither their report nor another carrier will carry into batches, no looser than the report. */
export async function moveToBatches(
  scope: Scope,
  report: OutboxItem,
  rank: number | null,
  ids: readonly string[],
): Promise<void> {
  const idle = new Map<string, OutboxItem[]>();
  for (const [id, carriers] of await carriersOf(scope, report.owner, ids)) {
    const others = carriers.filter(({ key }) => key !== report.key);
    const areIdle = others.every(({ kind, queued_at }) => kind === 'report' && queued_at === null);
    if (others.length < carriers.length && areIdle) idle.set(id, others);
  }
  const held = await reportsHolding(scope, report.owner, idle);
  const stranded = [...idle.keys()].filter((id) => !held.has(id));
  for await (const values of ownValuesInRuns(scope, report.owner, stranded)) {
    const byBatch = new Map<number, PushedValue[]>();
    for (const row of [...values.values()].flat()) {
      const strictest = rank === null ? row.tlp_rank : Math.max(rank, row.tlp_rank ?? 0);
      const { outbox } = await scope.queue.gather(report.owner, strictest, weightOf(row));
      const rows = byBatch.get(outbox) ?? [];
      rows.push(row);
      byBatch.set(outbox, rows);
    }
    for (const [batch, rows] of byBatch) await updateValues(scope.tx, rows, { batch });
  }
}

/** `ownValues` of any number of objects, as many at a time as fit in memory. */
async function* ownValuesInRuns(
  scope: Scope,
  owner: string,
  ids: readonly string[],
): AsyncGenerator<Map<string, PushedValue[]>> {
  const measures = await measureValues(scope.tx, scope.collection.key, ids);
  const sizes = new Map(
    measures.flatMap(({ id, account, count, size }) =>
      account === owner ? [[id, size + count * ROW_BYTES]] : [],
    ),
  );
  for (const run of bySize(ids.map((id) => ({ id, size: sizes.get(id) ?? 0 })))) {
    yield ownValues(
      scope,
      owner,
      run.map(({ id }) => id),
    );
  }
}

/** The values that an account has put forward in these objects, leaving out objects that have none. */
export async function ownValues(
  { tx, collection }: Scope,
  owner: string,
  ids: readonly string[],
): Promise<Map<string, PushedValue[]>> {
  const own = new Map<string, PushedValue[]>();
  for (const [id, rows] of await valuesOfObjects(tx, collection.key, ids)) {
    const mine = rows.filter((row) => row.account === owner && row.deleted === 0);
    if (mine.length > 0) own.set(id, mine);
  }
  return own;
}

export function batchesOf(rows: readonly Pick<PushedValue, 'batch'>[]): number[] {
  return [...new Set(rows.flatMap((row) => row.batch ?? []))];
}
