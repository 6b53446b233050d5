import { encloses, holdsRight, mayRead } from '../access/clearance.js';
import { UserError } from '../errors/user-error.js';
import { createIntake } from '../intake/intake.js';
import type { IntakeParts, PostResult, Pusher } from '../intake/requests.js';
import { tlpRank } from '../stix/tlp.js';
import type { Collection } from '../store/collections.js';
import type { Context, Operator } from './operation.js';
import { auditIn, requireCollection } from './operation.js';

/** Owns what is imported. Account ids are UUIDs, so no account can have this one. */
const OPERATOR = { id: 'operator', name: 'the operator', read: true, trusted: true, collections: ['*'] };

/** Who owns what this operator puts into a collection. */
export const ownerIdOf = ({ id }: Operator): string => id ?? OPERATOR.id;

/** The operator as intake knows them. One with an account is held to its review and its limits. */
export function pusherOf(operator: Operator, collection: Collection): Pusher {
  const { id, name, grants, maxTlp } = operator;
  const rights = { manage: holdsRight(operator, collection, 'manage'), maxTlp: tlpRank(maxTlp) };
  if (id === undefined) return { ...OPERATOR, ...rights };
  return {
    id,
    name,
    read: mayRead(operator, collection),
    collections: grants.map((grant) => grant.collection),
    ...rights,
  };
}

/** Adds the objects of a STIX file to a collection, as a POST would. */
export async function importObjects(
  context: Context,
  parts: Pick<IntakeParts, 'mappings' | 'logger' | 'batchQuietMs'>,
  {
    collection: name,
    body,
    manage,
    file,
  }: { collection: string; body: Uint8Array; manage: boolean; file: string },
): Promise<PostResult & { kind: 'accepted' }> {
  const { store, clock, operator } = context;
  const collection = await requireCollection(store.read, operator, name);
  if (
    !encloses(
      operator,
      { ...operator, grants: [{ collection: collection.id, rights: [manage ? 'manage' : 'write'] }] },
      [collection],
    )
  )
    throw new UserError(`You may not write to ${collection.alias}.`, 'forbidden');
  const intake = createIntake({
    ...parts,
    store,
    clock,
    onAccepted: (tx, accepted) => auditIn(tx, context)('import', { file, ...accepted }, collection),
  });
  const pusher = { ...OPERATOR, manage, maxTlp: tlpRank(operator.maxTlp) };
  const result = await intake.post({ collectionId: collection.id, pusher, body });
  if (result.kind === 'refused') throw new UserError(`${file}: ${result.reason}`);
  return result;
}
