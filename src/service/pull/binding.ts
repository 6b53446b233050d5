import { z } from 'zod';
import { listEnclaves } from '../../store/facts/enclaves.js';
import { readState, writeState } from '../../store/state.js';
import type { Db, Store } from '../../store/store.js';
import { readPullState, writePullState } from '../../store/sync/state.js';

/** Stored in place of an address, since the built-in hub's port may change from one start to the next. */
const BUILT_IN_HUB = 'the built-in hub';
const HUB_KEY = 'pull.hub-key';

export interface HubIdentity {
  /** The API key of the bridge's user, which each hub draws once. Undefined until a bridge has used the hub. */
  readonly key: string | undefined;
  readonly enclaveIds: readonly string[];
}

/** The service's URL, or what tells one built-in hub from another. */
export type UpstreamIdentity = string | HubIdentity;

class UpstreamMovedError extends Error {
  override readonly name = 'UpstreamMovedError';

  constructor(
    readonly change: string,
    readonly advice: string,
  ) {
    super(`${change} ${advice}`);
  }
}

/** Ties the database to its first upstream, so that a wrong setting cannot mix two services or send pushes astray. */
export async function bindUpstream(store: Store, upstream: UpstreamIdentity, moved: boolean): Promise<void> {
  await store.write(async (tx) => {
    const move = await findMove(tx, upstream);
    if (move && !moved) throw move;
    await writePullState(tx, 'upstream', nameOf(upstream));
    if (typeof upstream !== 'string' && upstream.key) await writeState(tx, HUB_KEY, upstream.key);
  });
}

export async function isBound(db: Db): Promise<boolean> {
  return (await readPullState(db, 'upstream')) !== null;
}

/** Why `bindUpstream` would refuse this upstream, if it would. */
export async function findMove(db: Db, upstream: UpstreamIdentity): Promise<UpstreamMovedError | undefined> {
  const [bound, given] = [await readPullState(db, 'upstream'), nameOf(upstream)];
  if (bound === null) return undefined;
  if (bound !== given) {
    const hint = given === BUILT_IN_HUB ? 'Is BRIDGE_UPSTREAM_URL missing? ' : '';
    return new UpstreamMovedError(
      `This database was filled from ${bound}, and the upstream is now ${given}.`,
      `${hint}If the service really moved, start once with --upstream-moved. For another service, use a new data dir or database.`,
    );
  }
  if (typeof upstream === 'string' || (await isSameHub(db, upstream))) return undefined;
  return new UpstreamMovedError(
    'This database was filled from another built-in hub than the one in this data dir.',
    'Check --data-dir, or bring the hub back with `restore-backup --only hub`. Replicas need one hub between them: run `hub serve`, and point them at it. If the hub is lost for good, start once with --upstream-moved.',
  );
}

async function isSameHub(db: Db, { key, enclaveIds }: HubIdentity): Promise<boolean> {
  const bound = await readState(db, HUB_KEY, z.string());
  if (bound !== undefined) return key === bound;
  // The first release kept no key, so its hub is known by the enclaves that the database has read.
  const readable = (await listEnclaves(db)).filter(({ collection }) => collection.upstream.read);
  return readable.length === 0 || readable.some(({ id }) => enclaveIds.includes(id));
}

function nameOf(upstream: UpstreamIdentity): string {
  if (typeof upstream !== 'string') return BUILT_IN_HUB;
  const { origin, pathname } = new URL(upstream);
  return origin + pathname.replace(/\/+$/, '');
}
