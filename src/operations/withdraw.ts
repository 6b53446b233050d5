import { isOperator, mayRead, maySee, maySeeUnmarked, overseesAll } from '../access/clearance.js';
import { keptMappings } from '../config/kept.js';
import { UserError } from '../errors/user-error.js';
import { clip } from '../formats/words.js';
import { formatTimestamp } from '../stix/timestamp.js';
import { type Collection, isRemovedView, listCollections } from '../store/collections.js';
import type { IndexedMention } from '../store/ledger/values.js';
import type { Subject } from '../store/publications/dirty.js';
import { closeFalsePositives } from '../store/review/items.js';
import type { Db } from '../store/store.js';
import { findSuppressions } from '../store/suppressions/find.js';
import type { Withdrawal } from '../store/suppressions/withdrawals.js';
import {
  covers,
  findWithdrawal,
  listWithdrawals,
  listWithdrawalsBy,
  recordRestoration,
  recordWithdrawal,
  saveWithdrawer,
} from '../store/suppressions/withdrawals.js';
import { objectsCoveredBy, revokeOwn, withholdPushed } from '../suppression/enforce.js';
import { valueKey } from '../values/key.js';
import { blockLength, readNetwork, widestLength } from '../values/networks.js';
import type { SuppressionOrigin } from '../values/suppressions.js';
import { Suppressions } from '../values/suppressions.js';
import { recognise } from '../values/syntaxes.js';
import { readTyped } from '../values/typed.js';
import { knownAnywhere, knownTo, readValues } from './input.js';
import { askerOf, readerOf } from './lookup.js';
import type { Context, Operator, Recorder } from './operation.js';
import { currentIndex, operate, requireRole } from './operation.js';
import { valuesInCharge } from './review/charge.js';

const NEEDS_GRANTS =
  'A withdrawal holds in every collection, so it takes a grant on all those that it touches.';

const NEEDS_CHARGE =
  'A reviewer can withdraw a value that is served only in collections that they manage, within their ceiling. Report any other as a false positive.';

export const WHITELIST_STATES: Record<Withdrawal['state'], string> = {
  pending: 'to be added',
  sent: 'to be added',
  whitelisted: 'added',
  'already-whitelisted': 'was there already',
  exact: 'not sent: exact',
  refused: 'refused',
  restoring: 'to be removed',
};

export interface WithdrawalRequest {
  /** As they were typed. */
  readonly values: readonly string[];
  /** Take each value alone: nothing inside a block, and no block around it. */
  readonly exact: boolean;
}

export interface PlannedValue {
  readonly input: string;
  readonly value: string;
  readonly key: string;
  readonly isBlock: boolean;
  /** Why it looks like a slip of the hand, if it does. */
  readonly warning: string | null;
  /** The withdrawal that stands already, and would stay as it is. */
  readonly already: { reason: string; withdrawnAt: string } | null;
}

export interface Plan {
  readonly values: readonly PlannedValue[];
  /** The served objects that would go, by the collection's alias. Those above the operator's ceiling are not counted. */
  readonly takes: Readonly<Record<string, number>>;
  readonly total: number;
}

/** What a withdrawal would take. Asking leaves no trace, so the answer never rests on what the operator may not see. */
export async function planWithdrawal(context: Context, request: WithdrawalRequest): Promise<Plan> {
  requireRole(context.operator, 'reviewer', 'Withdrawing a value');
  const [typed, exact] = [request.values, isExact(context, request)];
  const {
    store: { read: db },
    operator,
  } = context;
  const collections = await listCollections(db);
  // Succeeding in the wrong folder would leave the operator believing that the value is gone.
  if (collections.length === 0)
    throw new UserError("The database has no collections, so nothing was withdrawn. Is it the server's?");
  if (!collections.some((collection) => mayRead(operator, collection)))
    throw new UserError(NEEDS_GRANTS, 'forbidden');
  await currentIndex(context);
  const known = overseesAll(operator)
    ? knownAnywhere(db)
    : knownTo(db, await readerOf(db, askerOf(operator)));

  const values = new Map<string, PlannedValue>();
  for (const { input, value, key, hasHostBits } of await readValues(typed, known)) {
    if (value === null || key === null) {
      const what =
        'is neither a value, nor a CIDR block such as 192.0.2.0/24, nor a name that the bridge knows';
      throw new UserError(`${JSON.stringify(clip(input, 200))} ${what}. Nothing was withdrawn.`, 'invalid');
    }
    const block = blockLength(key) !== undefined && readNetwork(key);
    const widest = block ? widestLength(block) : 0;
    const isWide = block && !exact && block.length < widest;
    const warning = hasHostBits
      ? `${input} has host bits set, and means ${value}`
      : isWide
        ? `${value} is wider than /${widest}`
        : null;
    // To anyone else it would tell of a value that they may not know.
    const earlier = isOperator(operator) && (await findWithdrawal(db, key));
    const already =
      earlier && covers(earlier, exact)
        ? { reason: earlier.reason, withdrawnAt: formatTimestamp(earlier.withdrawnAt) }
        : null;
    values.set(key, {
      input,
      value,
      key,
      isBlock: !!block,
      warning: values.get(key)?.warning ?? warning,
      already,
    });
  }
  if (values.size === 0) throw new UserError('Give a value to withdraw.', 'invalid');

  const takes: Record<string, number> = {};
  for await (const { collection, object } of objectsTaken(
    db,
    entriesOf([...values.keys()].map((key) => ({ key, exact }))),
  ))
    if (maySee(operator, collection, object)) takes[collection.alias] = (takes[collection.alias] ?? 0) + 1;
  const shown = [...values.values()].map((each) =>
    maySeeUnmarked(operator) ? each : { ...each, already: each.already && { ...each.already, reason: '' } },
  );
  return { values: shown, takes, total: Object.values(takes).reduce((sum, count) => sum + count, 0) };
}

/** A block's contents and the service's whitelist reach beyond any collection that a reviewer manages. */
function isExact({ operator }: Context, { exact }: WithdrawalRequest): boolean {
  return exact || !isOperator(operator);
}

async function* objectsTaken(
  db: Db,
  entries: Suppressions,
): AsyncGenerator<{ collection: Collection; object: IndexedMention }> {
  const collections = new Map((await listCollections(db)).map((each) => [each.key, each]));
  for await (const object of objectsCoveredBy(db, entries)) {
    const collection = collections.get(object.collection);
    if (collection && !isRemovedView(collection) && !object.withheld) yield { collection, object };
  }
}

/** A refusal tells the operator that some other collection holds the value, so it is audited. */
async function requireGrants(
  context: Context,
  values: readonly Withdrawn[],
  entries: Suppressions,
): Promise<void> {
  const { operator, store } = context;
  async function refuse(message: string): Promise<never> {
    const asked = clip(values.map(({ value }) => value).join(' '), 1000);
    await operate(context, (_, audit) => audit('withdraw-refused', { values: asked }));
    throw new UserError(message, 'forbidden');
  }
  if (!isOperator(operator)) {
    const inCharge = await valuesInCharge(
      store.read,
      operator,
      values.map(({ key }) => key),
    );
    if (!values.every(({ key }) => inCharge.has(key))) await refuse(NEEDS_CHARGE);
  } else if (!maySeeUnmarked(operator)) {
    for await (const { collection } of objectsTaken(store.read, entries))
      if (!mayRead(operator, collection)) await refuse(NEEDS_GRANTS);
  }
}

/**
 * Suppresses values in every collection, and takes out what names them, in an outage too. `confirm` is shown the
 * plan first, and says whether to go on. `revoked` counts the bridge's own objects, by the collection's alias.
 */
export async function withdraw(
  context: Context,
  request: WithdrawalRequest & { readonly reason: string },
  confirm: (plan: Plan) => boolean | Promise<boolean>,
): Promise<Plan & { done: boolean; revoked: Record<string, number> }> {
  const exact = isExact(context, request);
  const reason = request.reason.trim();
  if (reason === '') throw new UserError('Give a reason.', 'invalid');
  const plan = await planWithdrawal(context, request);
  if (!(await confirm(plan))) return { ...plan, done: false, revoked: {} };
  const values = plan.values.map(({ key, value }) => ({ key, value, reason, exact }));
  return { ...plan, done: true, revoked: await carryOut(context, values) };
}

export type Withdrawn = Pick<Withdrawal, 'key' | 'value' | 'reason'> & { readonly exact: boolean };

/** `also` joins the transaction. Returns how many of the bridge's own objects were revoked. The index must be up to date. */
export async function carryOut(
  context: Context,
  values: readonly Withdrawn[],
  also?: (audit: Recorder) => Promise<void>,
): Promise<Record<string, number>> {
  const entries = entriesOf(values);
  await requireGrants(context, values, entries);
  const subjects = await operate(context, async (tx, audit, now) => {
    await also?.(audit);
    await closeFalsePositives(
      tx,
      values.map(({ key }) => key),
      'approved',
    );
    const touched: Subject[][] = [];
    for (const { key, value, reason, exact } of values) {
      const earlier = await findWithdrawal(tx, key);
      const found = await recordWithdrawal(tx, { key, value, reason, exact }, now);
      if (!found) continue;
      // One that was widened is no longer any one person's to take back.
      await saveWithdrawer(
        tx,
        key,
        earlier && earlier.state !== 'restoring' ? undefined : context.operator.id,
      );
      touched.push(found);
      await audit('withdraw', { value, reason, ...(exact && { exact }) });
    }
    return touched.flat();
  });
  // If this is cut off, the server does the rest.
  const parts = { ...context, mappings: await keptMappings(context.store.read) };
  const revoked = await revokeOwn(parts, subjects);
  await withholdPushed(parts, entries);
  return revoked;
}

function entriesOf(values: readonly Pick<Withdrawn, 'key' | 'exact'>[]): Suppressions {
  return new Suppressions(values.map(({ key, exact }) => ({ origin: 'withdrawn', entry: key, exact })));
}

/** The list may name values from any collection, so most are shown only their own. The newest first. */
export async function withdrawalsFor(db: Db, operator: Operator): Promise<Withdrawal[]> {
  return overseesAll(operator) ? listWithdrawals(db) : listWithdrawalsBy(db, operator.id ?? '');
}

export interface Restoration {
  readonly value: string;
  /** `restoring`: the bridge's entry on the service's whitelist has to be removed first. */
  readonly state: 'restored' | 'restoring';
  readonly stillBlockedBy: { list: SuppressionOrigin; entry: string } | null;
}

/** Undoes a withdrawal, given the value in any spelling, or its key. */
export async function restore(
  context: Context,
  given: { text: string } | { key: string },
): Promise<Restoration> {
  const { operator } = context;
  requireRole(operator, 'reviewer', 'Restoring a value');
  // The literal spelling comes first: an earlier release withdrew mistyped text as it stood.
  const spellings =
    'key' in given
      ? []
      : [
          given.text,
          ...readTyped(given.text).flatMap(({ value }, _, all) => (all.length === 1 && value) || []),
        ];
  const keys = 'key' in given ? [given.key] : spellings.map(valueKey);
  return operate(context, async (tx, audit) => {
    let withdrawal: Withdrawal | undefined;
    for (const key of keys) withdrawal ??= await findWithdrawal(tx, key);
    if (
      !overseesAll(operator) &&
      !(await withdrawalsFor(tx, operator)).some((own) => own.key === withdrawal?.key)
    )
      throw new UserError(
        "Restoring another's withdrawal takes an operator with the ceiling TLP:RED and a grant to read every collection.",
        'forbidden',
      );
    const key = withdrawal?.key ?? keys.at(-1) ?? '';
    const value = withdrawal?.value ?? recognise(spellings.at(-1) ?? key).value;
    const state = await recordRestoration(tx, key);
    const other = (await findSuppressions(tx, [key])).covering(key);
    const isOurs = state === 'restoring' && other?.origin === 'whitelist' && other.entry === key;
    const stillBlockedBy = other && !isOurs ? { list: other.origin, entry: other.entry } : null;
    if (state === 'not-withdrawn')
      throw new UserError(
        `${value} is not withdrawn. ${describeHindrance(stillBlockedBy) ?? '`withdraw --list` shows what is.'}`,
        'not-found',
      );
    await audit('restore', { value });
    return { value, state, stillBlockedBy };
  });
}

export function describeHindrance(by: Restoration['stillBlockedBy']): string | null {
  return by && `The entry ${by.entry} (${by.list}) keeps it from being served.`;
}
