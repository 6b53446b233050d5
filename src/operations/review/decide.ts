import { setImmediate } from 'node:timers/promises';
import { isOperator } from '../../access/clearance.js';
import { keptMappings } from '../../config/kept.js';
import { UserError } from '../../errors/user-error.js';
import type { Lists } from '../../intake/admit.js';
import { EnvelopeError } from '../../intake/envelope.js';
import { MESSAGE } from '../../intake/messages.js';
import { admitOrphans, approveHeld, knownIds, loadLists, rejectHeld } from '../../intake/release.js';
import type { Pusher } from '../../intake/requests.js';
import { inScope } from '../../intake/scope.js';
import type { Outcome } from '../../intake/status.js';
import { LONGEST_COMMENT } from '../../review/feedback.js';
import { loadContributors } from '../../store/accounts/contributors.js';
import { groupBy, slices } from '../../store/batch.js';
import { findCollection } from '../../store/collections.js';
import { bySize } from '../../store/ledger/allowance.js';
import type { HeldHead } from '../../store/review/held.js';
import { findHeld, readHeld, waitingBy } from '../../store/review/held.js';
import { closeFalsePositives } from '../../store/review/items.js';
import { blockLength } from '../../values/networks.js';
import { requireAccount } from '../accounts.js';
import type { Context } from '../operation.js';
import { currentIndex, operate, requireCollection } from '../operation.js';
import type { Plan } from '../withdraw.js';
import { carryOut, planWithdrawal } from '../withdraw.js';
import type { ItemKind, OpenItem } from './queue.js';
import { catchUp, notWaiting, openItems } from './queue.js';

const OBJECTS_AT_ONCE = 2000;
const VALUES_AT_ONCE = 200;

/** Items or held objects by their ids, or all the items that fit a description. */
export type Choice =
  | {
      readonly ids: readonly string[] /** Only these objects of those items. */;
      readonly objects?: readonly string[] | undefined;
    }
  | {
      readonly kind: ItemKind;
      readonly collection?: string | undefined;
      readonly account?: string | undefined;
    };

export interface Decided {
  readonly objects: number;
  /** Approved, and then refused as a POST of them would be now. */
  readonly failed: readonly { id: string; message: string }[];
  /** Approved, and still kept out of views by a guard. */
  readonly guarded: readonly string[];
  /** The values of the false positives. */
  readonly values: readonly string[];
}

/** How much a decision would affect. */
export async function planDecision(
  context: Context,
  choice: Choice,
  isApproval: boolean,
): Promise<{ objects: number; values: string[]; withdrawal: Plan | undefined }> {
  const items = await chosen(context, choice);
  const values = falsePositivesOf(items).map(({ value }) => value);
  return {
    objects: items.reduce((sum, { held }) => sum + held.length, 0),
    values,
    withdrawal:
      isApproval && values.length > 0 ? await planWithdrawal(context, { values, exact: true }) : undefined,
  };
}

/** Serves held objects, and withdraws the values of false positives. Each batch commits alone, so a repeat does the rest. */
export async function approve(
  context: Context,
  choice: Choice,
  { reason, batchQuietMs }: { reason?: string; batchQuietMs?: number } = {},
): Promise<Decided> {
  const { store } = context;
  const items = await chosen(context, choice);
  const mappings = await keptMappings(store.read);
  const outcomes: Pick<Outcome, 'fate' | 'entry' | 'guard'>[] = [];
  let lists: Lists | undefined;
  for (const { item, rows } of batchesOf(items)) {
    const done = await operate(context, async (tx, audit, now) => {
      const collection = await findCollection(tx, item.home?.id ?? '');
      if (!collection?.upstream.create) throw new UserError(MESSAGE.cannotCreate, 'conflict');
      const waiting = await readHeld(
        tx,
        rows.map(({ digest }) => digest),
      );
      if (waiting.length === 0) return [];
      const inForce = await loadLists(tx, mappings, lists);
      lists = inForce;
      const pusher: Pusher = JSON.parse(item.pusher ?? '');
      const setting = { tx, collection, pusher, mappings, now, quietMs: batchQuietMs };
      const admitted = await inScope(setting, (scope) => approveHeld(scope, waiting, inForce));
      await admitOrphans(setting, knownIds(admitted), inForce);
      await audit(
        'review-approved',
        { item: item.id, from: pusher.name, objects: waiting.length },
        collection,
      );
      return admitted;
    }).catch((error) => {
      throw error instanceof EnvelopeError ? new UserError(`${item.id}: ${error.message}`) : error;
    });
    for (const { fate, entry, guard } of done) outcomes.push({ fate, entry, guard });
    await setImmediate();
  }

  const reported = falsePositivesOf(items);
  if (reported.length > 0) await currentIndex(context);
  for (const some of slices(reported, VALUES_AT_ONCE)) {
    // A partner who calls a block harmless has not looked at each address in it.
    const values = some.map(({ key, value }) => ({
      key,
      value,
      reason: reason?.trim() || 'A false positive, reported and approved',
      exact: blockLength(key) !== undefined || !isOperator(context.operator),
    }));
    await carryOut(context, values, (audit) => audit('review-approved', { items: some.map(({ id }) => id) }));
  }
  return {
    objects: outcomes.length,
    failed: outcomes.flatMap(({ fate, entry: [id] }) =>
      fate.outcome === 'failure' ? { id, message: fate.message } : [],
    ),
    guarded: [...new Set(outcomes.flatMap(({ guard }) => guard?.value ?? []))],
    values: reported.map(({ value }) => value),
  };
}

/** Held objects are dropped, and their sender reads the reason. The value of a false positive stays as it is. */
export async function reject(context: Context, choice: Choice, given: string): Promise<Decided> {
  const reason = given.trim();
  if (reason === '' || reason.length > LONGEST_COMMENT)
    throw new UserError(`Give a reason, in up to ${LONGEST_COMMENT} characters.`, 'invalid');
  const items = await chosen(context, choice);
  let objects = 0;
  for (const { item, rows } of batchesOf(items)) {
    await operate(context, async (tx, audit, now) => {
      const waiting = [
        ...(
          await findHeld(
            tx,
            rows.map(({ digest }) => digest),
          )
        ).values(),
      ].filter(({ rejection }) => rejection === null);
      await rejectHeld(tx, waiting, reason, now);
      await audit('review-rejected', { item: item.id, objects: waiting.length, reason }, item.home);
      objects += waiting.length;
    });
    await setImmediate();
  }
  const reported = falsePositivesOf(items);
  for (const some of slices(reported))
    await operate(context, async (tx, audit) => {
      await closeFalsePositives(
        tx,
        some.map(({ key }) => key),
        'rejected',
      );
      await audit('review-rejected', { values: some.map(({ value }) => value), reason });
    });
  return { objects, failed: [], guarded: [], values: reported.map(({ value }) => value) };
}

function batchesOf(items: readonly OpenItem[]): { item: OpenItem; rows: HeldHead[] }[] {
  return items.flatMap((item) =>
    [...slices(item.held, OBJECTS_AT_ONCE)].flatMap((some) =>
      [...bySize(some)].map((rows) => ({ item, rows })),
    ),
  );
}

function falsePositivesOf(items: readonly OpenItem[]): { id: string; key: string; value: string }[] {
  return items.flatMap(({ id, reports }) =>
    reports.slice(0, 1).map(({ key, value }) => ({ id, key, value })),
  );
}

/** The items, each cut to the objects that were named. One mistyped id refuses the whole call. */
async function chosen(context: Context, choice: Choice): Promise<OpenItem[]> {
  const {
    store: { read: db },
    operator,
  } = context;
  await catchUp(context);
  if (!('ids' in choice)) {
    const home =
      choice.collection === undefined ? undefined : await requireCollection(db, operator, choice.collection);
    const name = choice.account?.toLowerCase();
    const named = [...(await loadContributors(db)).values()].flatMap((each) =>
      each.name.toLowerCase() === name ? each.id : [],
    );
    if (choice.account !== undefined && named.length === 0) await requireAccount(db, choice.account);
    return (await openItems(db, operator)).filter(
      ({ kind, collection, held, reports }) =>
        kind === choice.kind &&
        (!home || collection === home.key || reports.some((report) => report.collection === home.key)) &&
        (name === undefined ||
          [...held.slice(0, 1), ...reports].some(({ account }) => named.includes(account))),
    );
  }
  const given = choice.ids.map((id) => id.trim());
  const objects = await waitingBy(db, 'id', given);
  const items = await openItems(db, operator, {
    ids: [...given.map((id) => id.toLowerCase()), ...objects.map(({ item }) => item)],
  });
  const [whole, single] = [new Set(given.map((id) => id.toLowerCase())), new Set(given)];
  const visible = new Set(items.map(({ id }) => id));
  const copies = groupBy(
    objects.filter(({ item }) => visible.has(item)),
    ({ id }) => id,
  );
  for (const id of given) {
    if (!visible.has(id.toLowerCase()) && !copies.has(id)) throw notWaiting(id);
    // The reviewer has read one of them, and a second may have come since.
    const homes = new Set(copies.get(id)?.map(({ item }) => item));
    if (homes.size > 1)
      throw new UserError(
        `${id} waits in several items: ${[...homes].join(', ')}. Give the item, with --object.`,
        'conflict',
      );
  }
  const only = choice.objects && new Set(choice.objects);
  const cut = items.map((item) => ({
    ...item,
    held: item.held.filter(({ id }) => (whole.has(item.id) ? (only?.has(id) ?? true) : single.has(id))),
    reports: only ? [] : item.reports,
  }));
  const found = new Set(cut.flatMap(({ held }) => held.map(({ id }) => id)));
  const missing = choice.objects?.find((id) => !found.has(id));
  if (missing !== undefined) throw notWaiting(missing);
  return cut;
}
