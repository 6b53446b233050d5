import { createHmac } from 'node:crypto';
import type { CookieOptions, Request, Response } from 'express';
import { addressOf } from '../access/addresses.js';
import type { Caller } from '../access/caller.js';
import { listingOf } from '../access/directory.js';
import { identifyListed } from '../access/identify.js';
import type { Clock } from '../clock/clock.js';
import { HOUR } from '../clock/duration.js';
import { currentSecret } from '../operations/accounts.js';
import { generateSecret, hashSecret } from '../secrets/secret.js';
import type { Account } from '../store/accounts/accounts.js';
import { findAccount } from '../store/accounts/accounts.js';
import type { SessionRow } from '../store/accounts/sessions.js';
import { addSession, deleteSession, findSession, updateSession } from '../store/accounts/sessions.js';
import type { Store } from '../store/store.js';

const COOKIE = 'bridge_console';
const LIFETIME = 12 * HOUR;
/** So much of a token is kept when its browser signs in to the same account again. */
const BROWSER_PART = 32;

/** One browser's dealings with one account. It outlasts a session, so that the end of one loses no form. */
export interface Browser {
  readonly accountId: string;
  /** Every form carries it. Another site cannot know it. */
  readonly formToken: string;
  /** For its receipts. The database does not have it. */
  readonly key: Buffer;
}

export interface Session {
  readonly browser: Browser;
  /** Judges the account anew, from the database, so every replica agrees at once. Undefined once the session has ended. */
  caller(): Promise<Caller | undefined>;
  /** Whether it was begun with a secret that had been replaced already. */
  readonly isByOldSecret: boolean;
  /** Lets it go on after it has rotated its own secret. */
  renew(secret: string): Promise<void>;
}

/** What was checked at sign-in: a secret, or the claim of the identity provider. */
export type Proof = { secret: string } | { claim: string };

export interface Sessions {
  begin(request: Request, response: Response, caller: Caller, proof: Proof): Promise<void>;
  find(request: Request): Promise<Session | undefined>;
  end(request: Request, response: Response): Promise<void>;
  cookieOptions(request: Request): CookieOptions;
}

export function cookieOf({ headers }: Request, name: string): string | undefined {
  return new RegExp(`(?:^|; *)${name}=([\\w-]+)(?:;|$)`).exec(headers.cookie ?? '')?.[1];
}

export function createSessions(parts: {
  store: Store;
  clock: Clock;
  base: string;
  publicUrl: string | undefined;
  /** Sessions of a single sign-on end when this changes. */
  provider: string;
}): Sessions {
  const { store, clock, base, publicUrl, provider } = parts;
  const claimHash = (claim: string | null): string => `sso:${hashSecret(JSON.stringify([provider, claim]))}`;
  const cookieOptions = (request: Request): CookieOptions => ({
    path: base,
    httpOnly: true,
    // Not strict, so that a link in an alert opens signed in.
    sameSite: 'lax',
    secure: request.secure || /^https:/i.test(publicUrl ?? ''),
  });

  async function stored(request: Request): Promise<{ token: string; row: SessionRow } | undefined> {
    const token = cookieOf(request, COOKIE);
    const row = token && (await findSession(store.read, hashSecret(token)));
    return row ? { token, row } : undefined;
  }

  function stillHolds(session: SessionRow, account: Account, now: number): boolean {
    const isProven =
      session.secret_used === claimHash(account.sso) ||
      account.secrets.some(({ hash, endsAt }) => hash === session.secret_used && (endsAt ?? Infinity) > now);
    return (
      session.expires_at > now &&
      account.id === session.account_id &&
      currentSecret(account) === session.secret_current &&
      isProven
    );
  }

  return {
    cookieOptions,

    async begin(request, response, { id, name }, proof): Promise<void> {
      const earlier = await stored(request);
      const fresh = generateSecret();
      // Only from a real session of this account, so that nobody else can have chosen it.
      const token =
        earlier?.row.account_id === id
          ? earlier.token.slice(0, BROWSER_PART) + fresh.slice(BROWSER_PART)
          : fresh;
      const now = clock.now();
      await store.writeUnordered(async (tx) => {
        const secrets = {
          secret_used: 'secret' in proof ? hashSecret(proof.secret) : claimHash(proof.claim),
          secret_current: currentSecret(await findAccount(tx, name)),
        };
        if (earlier)
          await updateSession(tx, earlier.row.hash, { expires_at: Math.min(earlier.row.expires_at, now) });
        await addSession(
          tx,
          { hash: hashSecret(token), account_id: id, account: name, ...secrets, expires_at: now + LIFETIME },
          now,
        );
      });
      response.cookie(COOKIE, token, cookieOptions(request));
    },

    async find(request): Promise<Session | undefined> {
      const found = await stored(request);
      if (!found) return undefined;
      const { token, row } = found;
      const derived = (use: string): Buffer =>
        createHmac('sha256', token.slice(0, BROWSER_PART)).update(use).digest();
      const isBySecret = !row.secret_used.startsWith('sso:');
      return {
        browser: {
          accountId: row.account_id,
          formToken: derived('form').toString('hex'),
          key: derived('receipts'),
        },
        isByOldSecret: isBySecret && row.secret_used !== row.secret_current,
        async caller(): Promise<Caller | undefined> {
          const account = await findAccount(store.read, row.account);
          if (!account || !stillHolds(row, account, clock.now())) return undefined;
          const identification = identifyListed(listingOf(account), addressOf(request), clock.now());
          return 'caller' in identification ? identification.caller : undefined;
        },
        renew: (secret) =>
          store.writeUnordered((tx) =>
            updateSession(tx, row.hash, {
              secret_current: hashSecret(secret),
              ...(isBySecret && { secret_used: hashSecret(secret) }),
            }),
          ),
      };
    },

    async end(request, response): Promise<void> {
      const token = cookieOf(request, COOKIE);
      if (token) await store.writeUnordered((tx) => deleteSession(tx, hashSecret(token)));
      response.clearCookie(COOKIE, cookieOptions(request));
    },
  };
}
