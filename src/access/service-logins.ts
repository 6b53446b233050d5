import { createHmac, randomBytes } from 'node:crypto';
import type { Clock } from '../clock/clock.js';
import { MINUTE, SECOND } from '../clock/duration.js';
import { hashSecret } from '../secrets/secret.js';
import { bridgeId, uuidOfId } from '../stix/identifier.js';
import type { TlpLevel } from '../stix/tlp.js';
import type { Caller, Granted } from './caller.js';
import type { Credentials } from './credentials.js';

const CACHED_MS = MINUTE;
/** How long a user waits after the service could not say. Their requests must not each become a call to it. */
export const SERVICE_RETRY_MS = 30 * SECOND;
const MOST_USERS = 10_000;

export interface ServiceLoginOptions {
  /** A user's rights by enclave id; undefined when the service turns the login down. Rejects when it cannot say. */
  rightsOf(key: string, secret: string): Promise<ReadonlyMap<string, Granted> | undefined>;
  maxTlp: TlpLevel;
}

export interface ServiceLogins {
  /** Whether these credentials were right the last time the service was asked. */
  succeededBefore(credentials: Credentials): boolean;
  logIn(credentials: Credentials): Promise<Caller | undefined>;
}

/** Lets a user of the service log in with their API key and secret. Only a keyed hash of them is kept, in memory. */
export function createServiceLogins({ rightsOf, maxTlp }: ServiceLoginOptions, clock: Clock): ServiceLogins {
  const pepper = randomBytes(32);
  const users = new Map<
    string,
    { caller: Caller; checkedAt: number; failure?: { at: number; error: unknown } }
  >();
  const asking = new Map<string, Promise<Caller | undefined>>();

  const digestOf = ({ name, secret }: Credentials): string =>
    createHmac('sha256', pepper).update(`${name}:${secret}`).digest('base64');

  async function ask({ name: key, secret }: Credentials, digest: string): Promise<Caller | undefined> {
    const enclaves = await rightsOf(key, secret).catch((error) => {
      const user = users.get(digest);
      if (user) user.failure = { at: clock.now(), error };
      throw error;
    });
    users.delete(digest);
    if (!enclaves) return undefined;
    const caller: Caller = {
      id: uuidOfId(bridgeId('identity', 'service-user', key)),
      name: `service:${hashSecret(key).slice(0, 12)}`,
      anonymous: false,
      maxTlp,
      emptyObjects: false,
      liveOnly: false,
      operator: false,
      rateLimit: null,
      grants: [],
      enclaves,
    };
    if (users.size >= MOST_USERS) users.delete(users.keys().next().value ?? '');
    users.set(digest, { caller, checkedAt: clock.now() });
    return caller;
  }

  return {
    succeededBefore: (credentials) => users.has(digestOf(credentials)),
    async logIn(credentials): Promise<Caller | undefined> {
      const digest = digestOf(credentials);
      const user = users.get(digest);
      if (user && Math.abs(clock.now() - user.checkedAt) < CACHED_MS) return user.caller;
      if (user?.failure && Math.abs(clock.now() - user.failure.at) < SERVICE_RETRY_MS)
        throw user.failure.error;
      const answer = asking.get(digest) ?? ask(credentials, digest).finally(() => asking.delete(digest));
      asking.set(digest, answer);
      return answer;
    },
  };
}
