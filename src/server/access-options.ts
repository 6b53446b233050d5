import type { Logger } from 'pino';
import type { AccessOptions } from '../access/access.js';
import type { Granted } from '../access/caller.js';
import type { Clock } from '../clock/clock.js';
import type { ValuesOf } from '../config/setting.js';
import type { accessSettings } from '../config/settings/access.js';
import { enclavesOfUser } from '../service/client/user-login.js';
import type { Store } from '../store/store.js';

export interface AccessWiring {
  store: Store;
  clock: Clock;
  logger: Logger;
  /** Where the service is. It is asked at each login, since the built-in hub has no address until it listens. */
  upstreamUrl(): string;
}

/** What `createAccess` needs, from the settings. */
export function accessOptions(
  settings: ValuesOf<typeof accessSettings>,
  { store, clock, logger, upstreamUrl }: AccessWiring,
): AccessOptions {
  async function rightsOf(key: string, secret: string): Promise<Map<string, Granted> | undefined> {
    const enclaves = await enclavesOfUser({ url: upstreamUrl(), key, secret, clock, logger });
    return (
      enclaves &&
      new Map(enclaves.map(({ id, read, create, update }) => [id, { read, write: create, manage: update }]))
    );
  }

  return {
    store,
    clock,
    logger,
    rateLimit: settings['rate-limit'],
    anonymousMaxTlp: settings['anonymous-max-tlp'],
    serviceLogins: settings['service-logins']
      ? { rightsOf, maxTlp: settings['service-login-max-tlp'] }
      : undefined,
  };
}
