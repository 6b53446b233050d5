import { type Access, type AccessOptions, createAccess } from '../access/access.js';
import { reviewMarkings } from '../intake/markings/recheck.js';
import { loadMappings } from '../mapping/tables/load.js';
import { accessOptions } from './access-options.js';
import { createApp } from './app.js';
import { type Listener, listen } from './listener/listen.js';
import type { AppParts } from './parts.js';

export interface Server extends Listener {
  readonly access: Access;
}

/** The part of the bridge that answers requests. It never calls the service. */
export async function startServer(
  parts: Omit<AppParts, 'access'> & Pick<AccessOptions, 'saveAudit'>,
): Promise<Server> {
  const { settings, link, saveAudit } = parts;
  // An upgrade may rank stored objects more strictly, and nothing is served until it has.
  await reviewMarkings({ ...parts, mappings: loadMappings(settings.mappings) }, Number.POSITIVE_INFINITY);
  const access = createAccess({
    ...accessOptions(settings, { ...parts, upstreamUrl: () => link.url }),
    saveAudit,
  });
  const listener = await listen(createApp({ ...parts, access }), settings, parts.logger);
  return {
    url: listener.url,
    access,
    async close(): Promise<void> {
      await listener.close();
      await access.close();
    },
  };
}
