import { existsSync } from 'node:fs';
import type { Logger } from 'pino';
import { type Clock, systemClock } from '../clock/clock.js';
import { configuredUpstream } from '../config/settings/upstream.js';
import type { Settings } from '../config/table.js';
import { identityOf } from '../hub/admin/users.js';
import { HubDb, hubFile } from '../hub/db/database.js';
import { bindUpstream, findMove, isBound, type UpstreamIdentity } from '../service/pull/binding.js';
import type { Store } from '../store/store.js';
import { type Link, openLink } from './link.js';

/** The upstream that these settings lead to. It creates no hub. */
export function identifyUpstream(settings: Settings): UpstreamIdentity {
  const url = configuredUpstream(settings)?.url;
  if (url) return url;
  if (!existsSync(hubFile(settings['data-dir']))) return { key: undefined, enclaveIds: [] };
  const db = new HubDb(settings['data-dir'], systemClock);
  try {
    return identityOf(db);
  } finally {
    db.close();
  }
}

/** Opens the link to the upstream that the database is bound to, and refuses any other before calling or creating it. */
export async function openBoundLink(
  store: Store,
  settings: Settings,
  parts: { clock: Clock; logger: Logger },
): Promise<Link> {
  const moved = settings['upstream-moved'];
  const move = await findMove(store.read, identifyUpstream(settings));
  if (move && !moved) throw move;
  // A database that is in use has real subscribers, who must not be sent the sample.
  const sample = settings.sample && !(await isBound(store.read));
  const link = await openLink({ ...settings, sample }, parts);
  try {
    // Only now does a new hub have its key. Of two replicas that start together, the second is refused here.
    await bindUpstream(store, identifyUpstream(settings), moved);
    return link;
  } catch (error) {
    await link.close();
    throw error;
  }
}
