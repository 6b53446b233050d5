import { randomUUID } from 'node:crypto';
import type { Request, RequestHandler, Response } from 'express';
import { Router } from 'express';
import type { Logger } from 'pino';
import type { Access } from '../access/access.js';
import { addressOf } from '../access/addresses.js';
import type { Caller } from '../access/caller.js';
import { rightsIn } from '../access/caller.js';
import type { Pieces } from '../access/room.js';
import { ORDINARY_BYTES, type Room } from '../access/room.js';
import type { Clock } from '../clock/clock.js';
import { UserError } from '../errors/user-error.js';
import { requireRole } from '../operations/operation.js';
import type { Census } from '../operations/status/census.js';
import { readStatus } from '../operations/status/status.js';
import { hashSecret, secretMatches } from '../secrets/secret.js';
import { storable } from '../store/batch.js';
import type { Store } from '../store/store.js';
import { loadAssets } from './assets.js';
import { refusalPage, renderErrorPages, statusOf } from './errors.js';
import type { Fields } from './form-body.js';
import { firstOf, LARGE_FORM_BYTES, ORDINARY_FORM_BYTES, queryOf, readForm } from './form-body.js';
import { sameOrigin, securityHeaders } from './guards.js';
import { onwardOf } from './pages/result.js';
import { ACTIONS, PAGES } from './pages/routes.js';
import { receiptsOf } from './receipts.js';
import type { Session } from './session.js';
import { createSessions } from './session.js';
import { signInRouter } from './sign-in.js';
import type { Provider } from './single-sign-on.js';
import { singleSignOnRouter } from './single-sign-on.js';
import type { Site } from './view/layout.js';
import { framedPage } from './view/layout.js';
import { inConsoleWords } from './view/widgets.js';
import type { Reply, Route, Visit } from './visit.js';

/** Well within the time in which a page should answer. */
const SEARCH_MS = 150;

export interface ConsoleParts {
  store: Store;
  access: Pick<Access, 'authenticate' | 'limit' | 'audit' | 'replies' | 'uploads'>;
  census: Census;
  publicUrl: string | undefined;
  provider: Provider | undefined;
  clock: Clock;
  logger: Logger;
}

/** The pages of members, reviewers and operators, at `/console/`. */
export function consoleRouter(parts: ConsoleParts): Router {
  const { store, access, census, publicUrl, provider, clock } = parts;
  const base = `${publicUrl ? new URL(publicUrl).pathname.replace(/\/$/, '') : ''}/console`;
  const site: Site = { base, assets: loadAssets(base), hasProvider: provider !== undefined };
  const sessions = createSessions({
    store,
    clock,
    base,
    publicUrl,
    provider: `${provider?.issuer} ${provider?.claim}`,
  });
  const publicUrlOf = (request: Request): string => publicUrl ?? `${request.protocol}://${request.host}`;

  function href(path: string, query: Record<string, string | number | undefined> = {}): string {
    const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
    return `${base}${path}${given.length > 0 ? `?${new URLSearchParams(Object.fromEntries(given))}` : ''}`;
  }
  const signInFor = (path: string | undefined): string =>
    href('/sign-in', { next: path === '/' ? undefined : path });

  async function visitOf(
    request: Request,
    session: Session,
    caller: Caller,
    fields: Fields,
    room: Room,
  ): Promise<Visit> {
    const deadline = performance.now() + SEARCH_MS;
    const status = await readStatus(store.read, clock.now());
    const address = addressOf(request);
    const all = status.collections.map(({ collection }) => collection);
    return {
      ...{ store, clock, census, status, session, caller, fields, href },
      receipts: receiptsOf(parts, session.browser),
      db: store.read,
      now: status.now,
      operator: { ...caller, address },
      collections: all.filter((collection) => caller.operator || rightsIn(caller, collection).listed),
      publicUrl: publicUrlOf(request),
      field: (name) => storable(String(request.params[name] ?? firstOf(fields, name))).trim(),
      audit: (action, collection, detail) =>
        access.audit.record({ ...detail, action, caller, address, collectionId: collection?.id ?? null }),
      abandoned: () => request.socket.destroyed,
      isLate: () => performance.now() > deadline || request.socket.destroyed,
      makeRoom: async (bytes) => (bytes > ORDINARY_BYTES ? room.reserve(bytes) : undefined),
    };
  }

  /** Everyone but an operator shares one rate limit between TAXII and the console. */
  function admit(
    request: Request,
    response: Response,
    caller: Pick<Caller, 'id'> & Partial<Caller>,
  ): Promise<void> {
    response.locals.caller = caller;
    if (caller.operator) return Promise.resolve();
    return new Promise(
      (resolve, reject) =>
        void access.limit(request, response, (error?: unknown) => (error ? reject(error) : resolve())),
    );
  }

  async function send(response: Response, room: Room, visit: Visit, reply: Reply): Promise<void> {
    if ('redirect' in reply) return response.redirect(303, reply.redirect);
    let pieces: Pieces;
    if ('download' in reply) {
      response.attachment(reply.download);
      pieces = reply.pieces;
    } else {
      response.status(('status' in reply && reply.status) || 200).type('html');
      pieces = ['fragment' in reply ? reply.fragment.text : await framedPage(site, visit, reply)];
    }
    const length = pieces.reduce((sum, piece) => sum + Buffer.byteLength(piece), 0);
    await visit.makeRoom(length);
    response.setHeader('Content-Length', length);
    return room.send(pieces);
  }

  function page(route: Route): RequestHandler {
    return async (request, response) => {
      const session = await sessions.find(request);
      const caller = await session?.caller();
      if (!session || !caller) return response.redirect(303, signInFor(request.url));
      await admit(request, response, caller);
      await access.replies(response, async (room) => {
        await room.reserve(ORDINARY_BYTES);
        const visit = await visitOf(request, session, caller, queryOf(request), room);
        await send(response, room, visit, await answer(route, visit));
      });
    };
  }

  function action(route: Route): RequestHandler {
    return async (request, response) => {
      const session = await sessions.find(request);
      if (!session) return response.redirect(303, signInFor(cameFrom(request, base)));
      const caller = await session.caller();
      await admit(request, response, caller ?? { id: session.browser.accountId });
      await access.uploads(response, async (upload) => {
        const fields = await readForm(
          request,
          route.isLarge ? LARGE_FORM_BYTES : ORDINARY_FORM_BYTES,
          upload,
        );
        requireToken(session, fields);
        await access.replies(response, async (room) => {
          await room.reserve(ORDINARY_BYTES);
          const receipts = receiptsOf(parts, session.browser);
          const visit = caller && (await visitOf(request, session, caller, fields, room));
          const isAbandoned = (): boolean => request.socket.destroyed;
          if (firstOf(fields, 'once') === '' || (visit && route.isHarmless)) {
            if (!visit) return response.redirect(303, signInFor(undefined));
            const reply = await answer(route, visit);
            if (!('notice' in reply)) return send(response, room, visit, reply);
            return response.redirect(
              303,
              await receipts.once(randomUUID(), isAbandoned, () => onwardOf(visit, request, reply)),
            );
          }
          const location = await receipts.once([request.path, ...fields], isAbandoned, async () => {
            if (visit) return onwardOf(visit, request, await answer(route, visit));
            const id = await receipts.keep({ unsent: { path: request.path, fields: [...fields] } });
            return { location: href('/sign-in', { next: `/result/${id}`, kept: 'yes' }), isDone: false };
          });
          response.redirect(303, location);
        });
      });
    };
  }

  const signOut: RequestHandler = async (request, response) => {
    const session = await sessions.find(request);
    if (session) {
      requireToken(session, await readForm(request, ORDINARY_FORM_BYTES));
      const caller = await session.caller();
      await sessions.end(request, response);
      if (caller)
        access.audit.record({
          action: 'console-logout',
          caller,
          address: addressOf(request),
          collectionId: null,
        });
    }
    response.redirect(303, signInFor(undefined));
  };

  const router = Router().use(securityHeaders, neverCached, site.assets.router, sameOrigin(publicUrl));
  const door = { ...parts, site, sessions };
  router.use(signInRouter(door)).post('/sign-out', signOut);
  if (provider) router.use(singleSignOnRouter(door, provider, publicUrlOf));
  for (const [path, route] of Object.entries(PAGES)) router.get(path, page(route));
  for (const [path, route] of Object.entries(ACTIONS)) router.post(path, action(route));
  router.use(
    page({
      role: 'member',
      handle: () => Promise.reject(new UserError('There is no such page.', 'not-found')),
    }),
  );
  return Router().use('/console', router, renderErrorPages(site, parts.logger));
}

const neverCached: RequestHandler = (_request, response, next) => {
  response.set('Cache-Control', 'no-store');
  next();
};

function requireToken({ browser }: Session, fields: Fields): void {
  if (!secretMatches(firstOf(fields, 'token'), hashSecret(browser.formToken)))
    throw new UserError(
      'This form is from another session, so nothing was done. Go back, and send it again.',
      'forbidden',
    );
}

/** The page that a form was on, to return to. */
function cameFrom({ headers: { referer = '' } }: Request, base: string): string | undefined {
  const url = URL.canParse(referer) ? new URL(referer) : undefined;
  return url?.pathname.startsWith(`${base}/`) ? url.pathname.slice(base.length) + url.search : undefined;
}

/** The operations refuse too. The role is checked here for what a page reads by itself. */
async function answer({ role, handle, form }: Route, visit: Visit): Promise<Reply> {
  let isAllowed = false;
  try {
    requireRole(visit.caller, role, 'This page');
    isAllowed = true;
    return await handle(visit);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const again = isAllowed && form && (await form(visit).catch(() => undefined));
    return again
      ? { ...again, status: statusOf(error), error: inConsoleWords(error.message) }
      : refusalPage(error);
  }
}
