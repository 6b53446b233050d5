import type { Request, Response } from 'express';
import { Router } from 'express';
import { ipKeyGenerator } from 'express-rate-limit';
import type { Configuration } from 'openid-client';
import { z } from 'zod';
import { addressOf } from '../access/addresses.js';
import { identifyByClaim } from '../access/identify.js';
import { MinuteWindows } from '../access/windows.js';
import { MINUTE, SECOND } from '../clock/duration.js';
import { firstOf, queryOf } from './form-body.js';
import { cookieOf } from './session.js';
import type { Door } from './sign-in.js';
import { nextPath, signInPage } from './sign-in.js';

const COOKIE = 'bridge_sso';
const ATTEMPT_LASTS = 10 * MINUTE;
const DISCOVERY_LASTS_MS = 10 * MINUTE;
const PATIENCE_SECONDS = 10;
/** Each makes the bridge call the provider, and nobody has signed in yet. */
const RETURNS_A_MINUTE = 60;

export interface Provider {
  readonly issuer: string;
  readonly clientId: string;
  readonly clientSecret: string | undefined;
  readonly claim: string;
}

/** Kept in the browser between its two visits, so that any replica can finish. */
const attempt = z.object({ state: z.string(), nonce: z.string(), verifier: z.string(), next: z.string() });

/** OpenID Connect's code flow, with PKCE. It finds an account, and never makes one. */
export function singleSignOnRouter(
  door: Door,
  provider: Provider,
  publicUrlOf: (request: Request) => string,
): Router {
  const { site, sessions, store, access, clock, logger } = door;
  const returnUrl = (request: Request): string => `${publicUrlOf(request)}/console/sso/callback`;
  const returns = new MinuteWindows(clock);
  let known: { configuration: Promise<Configuration>; until: number } | undefined;

  function configuration(): Promise<Configuration> {
    if (known && performance.now() < known.until) return known.configuration;
    const current = { configuration: discover(provider), until: performance.now() + DISCOVERY_LASTS_MS };
    current.configuration.catch(() => {
      current.until = performance.now() + SECOND;
    });
    known = current;
    return current.configuration;
  }

  function refuse(response: Response, status: number, next: string, error: string): void {
    response.status(status).send(signInPage(site, { next, error }));
  }

  function fail(response: Response, next: string, error: Error & { error?: string; code?: string }): void {
    // The error itself may hold tokens.
    const { message, code, error: answer, cause } = error;
    logger.warn(
      { message, code, answer, cause: cause instanceof Error ? cause.message : undefined },
      'Single sign-on failed',
    );
    if (answer === 'access_denied') refuse(response, 403, next, 'The identity provider did not sign you in.');
    else
      refuse(
        response,
        502,
        next,
        "Single sign-on failed. The server's log has the cause. A secret still works.",
      );
  }

  async function begin(request: Request, response: Response): Promise<void> {
    const client = await import('openid-client');
    const given = nextPath(queryOf(request));
    // A browser drops a cookie of over 4 kB.
    const next = given.length > 2000 ? '/' : given;
    const [state, nonce, verifier] = [
      client.randomState(),
      client.randomNonce(),
      client.randomPKCECodeVerifier(),
    ];
    try {
      const url = client.buildAuthorizationUrl(await configuration(), {
        redirect_uri: returnUrl(request),
        scope: { email: 'openid email', sub: 'openid' }[provider.claim] ?? 'openid profile',
        code_challenge: await client.calculatePKCECodeChallenge(verifier),
        code_challenge_method: 'S256',
        state,
        nonce,
      });
      const kept = Buffer.from(JSON.stringify({ state, nonce, verifier, next })).toString('base64url');
      response
        .cookie(COOKIE, kept, { ...sessions.cookieOptions(request), maxAge: ATTEMPT_LASTS })
        .redirect(303, url.href);
    } catch (error) {
      fail(response, next, error as Error);
    }
  }

  async function finish(request: Request, response: Response): Promise<void> {
    const address = addressOf(request);
    const begun = attemptOf(request);
    if (!begun || firstOf(queryOf(request), 'state') !== begun.state)
      return refuse(
        response,
        400,
        '/',
        'That sign-in was not begun in this browser, or is over. Begin again.',
      );
    const next = nextPath(new Map([['next', [begun.next]]]));
    if (returns.hit(ipKeyGenerator(address)).hits > RETURNS_A_MINUTE)
      return refuse(response, 429, next, 'Too many logins were tried from this address.');
    response.clearCookie(COOKIE, sessions.cookieOptions(request));
    const url = new URL(returnUrl(request) + (/\?.*/s.exec(request.url)?.[0] ?? ''));
    let claims: Record<string, unknown>;
    try {
      claims = await claimsOf(await configuration(), url, begun, provider.claim);
    } catch (error) {
      return fail(response, next, error as Error);
    }
    const identification = await identifyByClaim(store.read, provider.claim, claims, address, clock.now());
    if (!('caller' in identification)) {
      const { reason, account, message } = identification;
      access.audit.record({ action: 'login-failed', account, address, reason });
      return refuse(response, 403, next, message);
    }
    const { caller, claim } = identification;
    await sessions.begin(request, response, caller, { claim });
    access.audit.record({ action: 'console-login', caller, address, collectionId: null, sso: claim });
    response.redirect(303, site.base + next);
  }

  return Router().get('/sso', begin).get('/sso/callback', finish);
}

function attemptOf(request: Request): z.infer<typeof attempt> | undefined {
  try {
    return attempt.parse(JSON.parse(Buffer.from(cookieOf(request, COOKIE) ?? '', 'base64url').toString()));
  } catch {
    return undefined;
  }
}

async function discover({ issuer, clientId, clientSecret }: Provider): Promise<Configuration> {
  const [client, { fetch }, { dispatcherFor }] = await Promise.all([
    import('openid-client'),
    import('undici'),
    import('../http/proxy.js'),
  ]);
  // Given the document's own URL, the library would not compare the issuer. Some end theirs with a slash, which settings drop.
  const url = new URL(`${issuer}/.well-known/openid-configuration`);
  const dispatcher = dispatcherFor(url, process.env);
  const authentication = clientSecret ? client.ClientSecretBasic(clientSecret) : client.None();
  const configuration = await client.discovery(url, clientId, undefined, authentication, {
    timeout: PATIENCE_SECONDS,
    execute: [
      client.enableNonRepudiationChecks,
      ...(url.protocol === 'http:' ? [client.allowInsecureRequests] : []),
    ],
    [client.customFetch]: (target, options) =>
      fetch(target, { ...options, dispatcher } as Parameters<
        typeof fetch
      >[1]) as Promise<globalThis.Response>,
  });
  const stated = configuration.serverMetadata().issuer;
  if (stated.replace(/\/$/, '') !== issuer)
    throw new Error(`The provider calls itself ${stated}, and oidc-issuer is ${issuer}`);
  return configuration;
}

async function claimsOf(
  configuration: Configuration,
  url: URL,
  { state, nonce, verifier }: z.infer<typeof attempt>,
  claim: string,
): Promise<Record<string, unknown>> {
  const client = await import('openid-client');
  const checks = {
    expectedState: state,
    expectedNonce: nonce,
    pkceCodeVerifier: verifier,
    idTokenExpected: true,
  };
  const tokens = await client.authorizationCodeGrant(configuration, url, checks);
  const stated = tokens.claims();
  if (!stated) throw new Error('The provider sent no ID token');
  // A provider may keep all but the subject for its UserInfo endpoint.
  const isWhole = claim in stated && (claim !== 'email' || 'email_verified' in stated);
  if (isWhole || !configuration.serverMetadata().userinfo_endpoint) return stated;
  return client.fetchUserInfo(configuration, tokens.access_token, stated.sub);
}
