import { STATUS_CODES } from 'node:http';
import {
  type ErrorRequestHandler,
  type Request,
  type RequestHandler,
  type Response,
  Router,
  urlencoded,
} from 'express';
import type { Logger } from 'pino';
import type { Access } from '../access/access.js';
import { addressOf } from '../access/addresses.js';
import { ORDINARY_BYTES, type Room } from '../access/room.js';
import type { Clock } from '../clock/clock.js';
import { HTTP_STATUS, UserError } from '../errors/user-error.js';
import type { Census } from '../operations/status/census.js';
import { readStatus } from '../operations/status/status.js';
import { hashSecret, secretMatches } from '../secrets/secret.js';
import { isDiskFull } from '../sqlite/disk-full.js';
import { storable } from '../store/batch.js';
import type { Store } from '../store/store.js';
import { isUnavailable, RETRY_AFTER_SECONDS } from '../store/unavailable.js';
import { loadAssets } from './assets.js';
import { sameOrigin, securityHeaders } from './guards.js';
import { ACTIONS, type Handler, PAGES } from './pages/routes.js';
import { createSessions, type Session } from './session.js';
import { signInRouter, textField } from './sign-in.js';
import { html } from './view/html.js';
import { framedPage, lonePage, type Site } from './view/layout.js';
import { emptyState } from './view/widgets.js';
import type { Reply, Visit } from './visit.js';

export interface ConsoleParts {
  store: Store;
  access: Pick<Access, 'authenticate' | 'audit' | 'replies'>;
  census: Census;
  publicUrl: string | undefined;
  clock: Clock;
  logger: Logger;
}

/** The operator's pages, at `/console/`. */
export function consoleRouter(parts: ConsoleParts): Router {
  const { store, access, census, publicUrl, clock } = parts;
  const base = `${publicUrl ? new URL(publicUrl).pathname.replace(/\/$/, '') : ''}/console`;
  const site: Site = { base, assets: loadAssets(base) };
  const sessions = createSessions({ store, clock, base, publicUrl });

  async function visitOf(request: Request, session: Session, room: Room): Promise<Visit> {
    const status = await readStatus(store.read, clock.now());
    const address = addressOf(request);
    const fields = request.method === 'POST' ? request.body : request.query;
    return {
      ...session,
      store,
      clock,
      census,
      status,
      db: store.read,
      now: status.now,
      operator: { ...session.caller, address },
      collections: status.collections.map(({ collection }) => collection),
      publicUrl: publicUrl ?? `${request.protocol}://${request.host}`,
      field: (name) => storable(textField(request.params, name) || textField(fields, name)).trim(),
      href(path, query = {}): string {
        const given = Object.entries(query).flatMap(([name, value]) =>
          value ? [[name, String(value)]] : [],
        );
        return `${base}${path}${given.length > 0 ? `?${new URLSearchParams(Object.fromEntries(given))}` : ''}`;
      },
      audit: (action, collection, detail) =>
        access.audit.record({
          ...detail,
          action,
          caller: session.caller,
          address,
          collectionId: collection?.id ?? null,
        }),
      abandoned: () => request.socket.destroyed,
      makeRoom: async (bytes) => (bytes > ORDINARY_BYTES ? room.reserve(bytes) : undefined),
    };
  }

  function signedIn(
    handler: (visit: Visit, request: Request, response: Response) => ReturnType<Handler>,
  ): RequestHandler {
    return async (request, response) => {
      const session = await sessions.find(request);
      const isAction = request.method === 'POST';
      if (!session) {
        const next = isAction || request.url === '/' ? '' : `?${new URLSearchParams({ next: request.url })}`;
        return response.redirect(303, `${base}/sign-in${next}`);
      }
      response.locals.caller = session.caller;
      if (isAction && !secretMatches(textField(request.body, 'token'), hashSecret(session.formToken)))
        throw new UserError(
          'This form is from another session, so nothing was done. Reload the page.',
          'forbidden',
        );
      await access.replies(response, async (room) => {
        await room.reserve(ORDINARY_BYTES);
        const visit = await visitOf(request, session, room);
        const reply = await handler(visit, request, response).catch(refusalPage);
        if ('redirect' in reply) return response.redirect(303, reply.redirect);
        if ('download' in reply) response.attachment(reply.download);
        else response.status(reply.status ?? 200).type('html');
        const body = Buffer.from('download' in reply ? reply.json : framedPage(site, visit, reply));
        response.setHeader('Content-Length', body.length);
        return room.send([body]);
      });
    };
  }

  const signOut = signedIn(async (visit, request, response) => {
    await sessions.end(request, response);
    visit.audit('console-logout', undefined, {});
    return { redirect: visit.href('/sign-in') };
  });

  const router = Router().use(securityHeaders, neverCached, site.assets.router, sameOrigin(publicUrl));
  router.use(urlencoded({ extended: false, limit: '256kb', parameterLimit: 3000, inflate: false }));
  router.use(signInRouter(site, sessions, access)).post('/sign-out', signOut);
  for (const [path, page] of Object.entries(PAGES)) router.get(path, signedIn(page));
  for (const [path, action] of Object.entries(ACTIONS)) router.post(path, signedIn(action));
  router.use(signedIn(() => Promise.reject(new UserError('There is no such page.', 'not-found'))));
  return Router().use('/console', router, renderErrors(site, parts.logger));
}

const neverCached: RequestHandler = (_request, response, next) => {
  response.set('Cache-Control', 'no-store');
  next();
};

function refusalPage(error: unknown): Reply {
  if (!(error instanceof UserError)) throw error;
  const status = HTTP_STATUS[error.kind];
  const title = status === 404 ? 'Not found' : 'Nothing was done';
  return {
    title,
    status,
    section: '',
    body: html`<h1>${title}</h1><div class="card">${emptyState(error.message)}</div>`,
  };
}

function renderErrors(site: Site, logger: Logger): ErrorRequestHandler {
  return (error: Error, _request, response, next) => {
    if (response.headersSent) return next(error);
    const requestId = response.getHeader('x-request-id');
    const { status, message } = explainError(error, requestId);
    if (status >= 500) logger.error({ err: error, requestId }, 'A console page failed');
    if (status === 503) response.setHeader('Retry-After', RETRY_AFTER_SECONDS);
    const title = STATUS_CODES[status] ?? 'Error';
    const body = html`<h1>${title}</h1><p>${message}</p><p><a href="${site.base}/">Back to the console</a></p>`;
    response.status(status).send(lonePage(site, title, body));
  };
}

function explainError(
  error: Error & { status?: number },
  requestId: unknown,
): { status: number; message: string } {
  if (error instanceof UserError && error.kind !== 'failed')
    return { status: HTTP_STATUS[error.kind], message: error.message };
  // Express marks a malformed path or form with a status.
  const { status = 500, message } = error;
  if (status >= 400 && status < 500) return { status, message };
  if (isDiskFull(error)) return { status: 507, message: "The server's disk is full, so nothing was done." };
  if (isUnavailable(error))
    return { status: 503, message: "The server's database is not answering. Try again shortly." };
  return { status: 500, message: `The server's log has the cause, under the request id ${requestId}.` };
}
