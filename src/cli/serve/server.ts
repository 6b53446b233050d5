import { type Access, type AccessOptions, createAccess } from '../../access/access.js';
import { accessOptions } from '../access/options.js';
import { type Listener, listen } from '../transport/listen.js';
import { type AppParts, createApp } from './app.js';

export interface Server extends Listener {
  readonly access: Access;
}

/** The part of the bridge that answers requests. It never calls the service. */
export async function startServer(
  parts: Omit<AppParts, 'access'> & Pick<AccessOptions, 'saveAudit'>,
): Promise<Server> {
  const { settings, link, saveAudit } = parts;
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
