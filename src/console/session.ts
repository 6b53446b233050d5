import { createHmac } from 'node:crypto';
import type { CookieOptions, Request, Response } from 'express';
import { addressOf, allowlistOf } from '../access/addresses.js';
import { type Caller, callerOf } from '../access/caller.js';
import type { Credentials } from '../access/credentials.js';
import { identifyListed } from '../access/identify.js';
import type { Clock } from '../clock/clock.js';
import { HOUR } from '../clock/duration.js';
import { currentSecret } from '../operations/accounts.js';
import { generateSecret, hashSecret } from '../secrets/secret.js';
import { type Account, findAccount } from '../store/accounts/accounts.js';
import { addSession, deleteSession, findSession, type SessionRow } from '../store/accounts/sessions.js';
import type { Store } from '../store/store.js';

const COOKIE = 'bridge_console';
const TOKEN = new RegExp(`(?:^|; *)${COOKIE}=([0-9a-f]{64})(?:;|$)`);
const LIFETIME = 12 * HOUR;

export interface Session {
  readonly caller: Caller;
  /** Every form carries it. Another site cannot know it. */
  readonly formToken: string;
}

export interface Sessions {
  /** For credentials that have been checked. */
  begin(request: Request, response: Response, caller: Caller, credentials: Credentials): Promise<void>;
  /** Judges the account anew each time, from the database, so every replica agrees at once. */
  find(request: Request): Promise<Session | undefined>;
  end(request: Request, response: Response): Promise<void>;
}

export function createSessions(parts: {
  store: Store;
  clock: Clock;
  base: string;
  publicUrl: string | undefined;
}): Sessions {
  const { store, clock, base, publicUrl } = parts;
  const tokenOf = (request: Request): string | undefined => TOKEN.exec(request.headers.cookie ?? '')?.[1];
  const cookieOptions = (request: Request): CookieOptions => ({
    path: base,
    httpOnly: true,
    // Not strict, so that a link in an alert opens signed in.
    sameSite: 'lax',
    secure: request.secure || /^https:/i.test(publicUrl ?? ''),
  });

  return {
    async begin(request, response, { id, name }, { secret }): Promise<void> {
      const token = generateSecret();
      const now = clock.now();
      await store.writeUnordered(async (tx) => {
        const secrets = {
          secret_used: hashSecret(secret),
          secret_current: currentSecret(await findAccount(tx, name)),
        };
        await addSession(
          tx,
          { hash: hashSecret(token), account_id: id, account: name, ...secrets, expires_at: now + LIFETIME },
          now,
        );
      });
      response.cookie(COOKIE, token, cookieOptions(request));
    },

    async find(request): Promise<Session | undefined> {
      const token = tokenOf(request);
      const row = token && (await findSession(store.read, hashSecret(token)));
      const account = row && (await findAccount(store.read, row.account));
      if (!account || !stillHolds(row, account, clock.now())) return undefined;
      const listing = { account, caller: callerOf(account), admits: allowlistOf(account.allowlist) };
      const identification = identifyListed(listing, addressOf(request), clock.now());
      if (!('caller' in identification)) return undefined;
      return {
        caller: identification.caller,
        formToken: createHmac('sha256', token).update('form').digest('hex'),
      };
    },

    async end(request, response): Promise<void> {
      const token = tokenOf(request);
      if (token) await store.writeUnordered((tx) => deleteSession(tx, hashSecret(token)));
      response.clearCookie(COOKIE, cookieOptions(request));
    },
  };
}

function stillHolds(session: SessionRow, account: Account, now: number): boolean {
  const used = account.secrets.find(({ hash }) => hash === session.secret_used);
  return (
    session.expires_at > now &&
    account.id === session.account_id &&
    account.operator &&
    currentSecret(account) === session.secret_current &&
    used !== undefined &&
    (used.endsAt === null || used.endsAt > now)
  );
}
