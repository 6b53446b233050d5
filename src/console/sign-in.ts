import type { Request, Response } from 'express';
import { Router } from 'express';
import type { Logger } from 'pino';
import type { Access } from '../access/access.js';
import { addressOf } from '../access/addresses.js';
import { AccessRefused } from '../access/refusal.js';
import type { Clock } from '../clock/clock.js';
import type { Store } from '../store/store.js';
import type { Fields } from './form-body.js';
import { firstOf, ORDINARY_FORM_BYTES, queryOf, readForm } from './form-body.js';
import type { Sessions } from './session.js';
import { html } from './view/html.js';
import type { Site } from './view/layout.js';
import { lonePage } from './view/layout.js';

/** Only a path within the console, so that signing in cannot send the browser elsewhere. */
const LOCAL_PATH = /^\/(?:[\w%@+~-][\w%@+.~/-]*)?(?:\?[!-~]*)?$/;

/** What both ways of signing in need. */
export interface Door {
  readonly site: Site;
  readonly sessions: Sessions;
  readonly store: Store;
  readonly access: Pick<Access, 'authenticate' | 'audit'>;
  readonly clock: Clock;
  readonly logger: Logger;
}

export function nextPath(fields: Fields): string {
  const path = firstOf(fields, 'next');
  return LOCAL_PATH.test(path) && !/\.\.|%2e/i.test(path.split('?')[0] ?? '') ? path : '/';
}

export function signInPage(
  site: Site,
  { next, name = '', error, isKept }: { next: string; name?: string; error?: string; isKept?: boolean },
): string {
  const body = html`<h1>Sign in</h1>
    ${error && html`<p class="banner error" role="alert">${error}</p>`}
    ${isKept && html`<p class="banner warning" role="status">Your session has ended. Sign in again to send your form.</p>`}
    ${site.hasProvider && html`<a class="button primary" href="${site.base}/sso?${String(new URLSearchParams({ next }))}">Use single sign-on</a><p class="hint">Or with the account's secret:</p>`}
    <form method="post" action="${site.base}/sign-in" class="stack">
      <input type="hidden" name="next" value="${next}">
      <label>Account <input name="name" value="${name}" autocomplete="username" autocapitalize="none" required${!name && html` autofocus`}></label>
      <label>Secret <input name="secret" type="password" autocomplete="current-password" required${name && html` autofocus`}></label>
      <button${!site.hasProvider && html` class="primary"`}>Sign in</button>
    </form>
    <p class="hint">It is the account that your TAXII client uses. If its secret is lost, an operator can issue a new one,
      here or with <code class="nowrap">enclave-bridge account rotate NAME</code>.</p>`;
  return lonePage(site, 'Sign in', body);
}

export function signInRouter({ site, sessions, access }: Door): Router {
  async function signIn(request: Request, response: Response): Promise<void> {
    const fields = await readForm(request, ORDINARY_FORM_BYTES);
    const next = nextPath(fields);
    const credentials = { name: firstOf(fields, 'name').trim(), secret: firstOf(fields, 'secret').trim() };
    function refuse(status: number, error: string): void {
      // A secret that was pasted into the wrong field must not come back in a page.
      const name = /^[\da-f]{64}$/.test(credentials.name) ? '' : credentials.name;
      response.status(status).send(signInPage(site, { next, name, error }));
    }
    // With both empty, a client certificate or anonymous access would be tried instead.
    if (!credentials.name || !credentials.secret) return refuse(400, 'Give an account and its secret.');
    try {
      const caller = await access.authenticate(request, response, credentials);
      if (caller.enclaves)
        return refuse(403, "The console takes an account of the bridge, and not the service's own key.");
      await sessions.begin(request, response, caller, credentials);
      access.audit.record({
        action: 'console-login',
        caller,
        address: addressOf(request),
        collectionId: null,
      });
      response.redirect(303, site.base + next);
    } catch (error) {
      if (!(error instanceof AccessRefused)) throw error;
      // A challenge would make the browser open its own dialog over the form.
      response.removeHeader('WWW-Authenticate');
      refuse(error.status === 401 ? 403 : error.status, error.message);
    }
  }

  return Router()
    .get('/sign-in', (request, response) => {
      const query = queryOf(request);
      response.send(signInPage(site, { next: nextPath(query), isKept: query.has('kept') }));
    })
    .post('/sign-in', signIn);
}
