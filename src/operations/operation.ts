import type { OperatorAction } from '../access/audit-record.js';
import type { Clearance, ConsoleRole } from '../access/clearance.js';
import { encloses, FULL_CLEARANCE, hasRole, mayRead } from '../access/clearance.js';
import type { Clock } from '../clock/clock.js';
import { SECOND } from '../clock/duration.js';
import { keptMappings } from '../config/kept.js';
import { UserError } from '../errors/user-error.js';
import type { Progress } from '../formats/progress.js';
import { updateIndex } from '../ledger/value-index.js';
import { appendAudit } from '../store/audit/audit.js';
import type { Collection } from '../store/collections.js';
import { findCollection, listCollections } from '../store/collections.js';
import type { Db, Store } from '../store/store.js';

/** The person behind an operation, at the command line or in the console. */
export interface Operator extends Clearance {
  readonly name: string;
  /** Set in the console. Whoever runs a command can open the database, and so has every right. */
  readonly id?: string;
  readonly address?: string | undefined;
}

/** What every operation is given first. */
export interface Context {
  readonly store: Store;
  readonly operator: Operator;
  readonly clock: Clock;
  /** For a face that can wait for the value index however long it takes, and show how it goes. */
  readonly progress?: Progress;
}

export type Recorder = (
  action: OperatorAction,
  detail: object,
  collection?: Pick<Collection, 'id'>,
) => Promise<void>;

/** Runs the checks, the change and its audit entry in one transaction, so that none happens without the others. */
export function operate<Result>(
  context: Context,
  work: (tx: Db, audit: Recorder, now: number) => Promise<Result>,
): Promise<Result> {
  return context.store.write((tx) => work(tx, auditIn(tx, context), context.clock.now()));
}

export function auditIn(tx: Db, { operator: { id, name, address }, clock }: Context): Recorder {
  const by = id === undefined ? { by: name } : { accountId: id, address };
  return (action, detail, collection) =>
    appendAudit(tx, [
      {
        at: clock.now(),
        action,
        account: id === undefined ? null : name,
        collectionId: collection?.id ?? null,
        detail: { ...by, ...detail },
      },
    ]);
}

/** `deed` begins the refusal. */
export function requireRole(clearance: Clearance, least: ConsoleRole, deed: string): void {
  if (!hasRole(clearance, least))
    throw new UserError(
      `${deed} is for ${least === 'reviewer' ? 'reviewers and ' : ''}operators.`,
      'forbidden',
    );
}

/** For what has a bearing on every collection. `deed` begins the refusal. */
export function requireFullRights(operator: Clearance, deed: string): void {
  requireRole(operator, 'operator', deed);
  if (!encloses(operator, FULL_CLEARANCE, []))
    throw new UserError(`${deed} takes the ceiling TLP:RED and every right on \`*\`.`, 'forbidden');
}

/** The collection with this id or alias. One that the operator has no grant on does not exist for them. */
export async function requireCollection(db: Db, operator: Clearance, name: string): Promise<Collection> {
  const collection = await findCollection(db, name);
  if (collection && mayRead(operator, collection)) return collection;
  const aliases = (await listCollections(db))
    .filter((each) => mayRead(operator, each))
    .map(({ alias }) => alias);
  const hint =
    aliases.length > 0
      ? `There are: ${aliases.join(', ')}.`
      : 'There are none until the server has run once.';
  throw new UserError(`No collection is named ${JSON.stringify(name)}. ${hint}`, 'invalid');
}

const INDEX_WAIT_MS = 5 * SECOND;

/** Brings the value index up to the moment of the call, and resolves to the date that it has reached. */
export async function currentIndex({
  store,
  progress,
}: Pick<Context, 'store' | 'progress'>): Promise<number> {
  const deadline = performance.now() + INDEX_WAIT_MS;
  let share = 0;
  const reached = await updateIndex(
    { store, mappings: await keptMappings(store.read) },
    {
      isLate: () => !progress && performance.now() > deadline,
      progress(done, total): void {
        share = done / total;
        progress?.(done, total);
      },
    },
  );
  if (reached !== undefined) return reached;
  throw new UserError(
    `The value index is catching up with the ledger (${Math.floor(share * 100)}% of what was left). Try again shortly.`,
    'unavailable',
  );
}
