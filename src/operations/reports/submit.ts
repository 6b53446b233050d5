import { pino } from 'pino';
import { z } from 'zod';
import type { OperatorAction } from '../../access/audit-record.js';
import { holdsRight } from '../../access/clearance.js';
import { UserError } from '../../errors/user-error.js';
import { createIntake } from '../../intake/intake.js';
import { MESSAGE } from '../../intake/messages.js';
import type { Intake, IntakeParts } from '../../intake/requests.js';
import { readStatus } from '../../intake/status.js';
import type { Mappings } from '../../mapping/tables/mappings.js';
import type { StixObject } from '../../stix/object.js';
import type { Collection } from '../../store/collections.js';
import { findVersions } from '../../store/ledger/lookup.js';
import { pusherOf } from '../import.js';
import { auditIn, type Context } from '../operation.js';

const entries = z.array(z.object({ id: z.string(), message: z.string().default('') })).default([]);
const status = z.object({ failures: entries, pendings: entries });

export interface Submission {
  readonly collection: Collection;
  readonly action: OperatorAction;
  readonly reportId: string;
  /** The date of the version that it changes, which must still be the newest. */
  readonly replaces?: number | undefined;
  readonly objects: readonly StixObject[];
}

/** `waiting`: stored and served, and on its way to the service. `held`: some of it waits for a reviewer. */
export type Delivery = 'stored' | 'waiting' | 'held';

export function requireWritable(
  { operator }: Context,
  collection: Collection,
  right: 'write' | 'manage',
): void {
  if (collection.kind === 'view')
    throw new UserError(
      `${collection.alias} is a view. Its reports belong to the collections that it draws on.`,
      'invalid',
    );
  if (!holdsRight(operator, collection, 'write'))
    throw new UserError(`You may not write to ${collection.alias}.`, 'forbidden');
  if (!holdsRight(operator, collection, right))
    throw new UserError(
      `Changing another's report takes the manage grant on ${collection.alias}.`,
      'forbidden',
    );
  if (!collection.upstream.create) throw new UserError(MESSAGE.cannotCreate, 'forbidden');
}

export function intakeFor(
  context: Context,
  mappings: Mappings,
  onAccepted?: IntakeParts['onAccepted'],
): Intake {
  const { store, clock } = context;
  // A report comes whole, so nothing more is waited for. Refusals go to the caller, not to a log.
  return createIntake({
    store,
    clock,
    mappings,
    batchQuietMs: 0,
    logger: pino({ enabled: false }),
    onAccepted,
  });
}

/** Takes a report and its members through intake, as a POST would, but all or nothing. */
export async function submit(
  context: Context,
  mappings: Mappings,
  submission: Submission,
): Promise<Delivery> {
  const { collection, action, reportId, replaces, objects } = submission;
  const pusher = pusherOf(context.operator, collection);
  let delivery: Delivery = 'stored';
  const intake = intakeFor(context, mappings, async (tx, { statusId }) => {
    const { failures, pendings } = status.parse(
      JSON.parse(Buffer.concat((await readStatus(tx, statusId, pusher.id)) ?? []).toString()),
    );
    if (failures[0]) throw new UserError(`Nothing was changed. ${failures[0].message}`, 'conflict');
    const versions = (await findVersions(tx, collection.key, [reportId])).get(reportId) ?? [];
    if (versions.filter(({ dateAdded }) => dateAdded > (replaces ?? 0)).length > 1)
      throw new UserError('Someone changed the report meanwhile. Look at it, and try again.', 'conflict');
    if (pendings.length > 0)
      delivery = pendings.some(({ message }) => message.startsWith(MESSAGE.held)) ? 'held' : 'waiting';
    await auditIn(tx, context)(action, { reportId, statusId }, collection);
  });
  const body = Buffer.from(JSON.stringify({ objects }));
  const result = await intake.post({ collectionId: collection.id, pusher, body });
  if (result.kind === 'refused') throw new UserError(result.reason, 'invalid');
  return delivery;
}
