import type { RequestHandler } from 'express';
import helmet from 'helmet';
import { UserError } from '../errors/user-error.js';

const SELF = ["'self'"];

export const securityHeaders: RequestHandler = helmet({
  contentSecurityPolicy: {
    useDefaults: false,
    directives: {
      defaultSrc: ["'none'"],
      scriptSrc: SELF,
      styleSrc: SELF,
      imgSrc: SELF,
      connectSrc: SELF,
      formAction: SELF,
      baseUri: ["'none'"],
      frameAncestors: ["'none'"],
    },
  },
  // Under `no-referrer` a browser sends `Origin: null` with a form.
  referrerPolicy: { policy: 'same-origin' },
  xFrameOptions: { action: 'deny' },
  // It binds the whole host, so it is for whoever ends TLS to set.
  strictTransportSecurity: false,
});

/** Refuses a form that another site sent. It is all that guards the sign-in form, which has no session's token. */
export function sameOrigin(publicUrl: string | undefined): RequestHandler {
  return (request, _response, next) => {
    if (request.method === 'GET' || request.method === 'HEAD') return next();
    // Browsers send Sec-Fetch-Site only over HTTPS and to localhost.
    const { origin, 'sec-fetch-site': site } = request.headers;
    const hosts = [request.host, publicUrl && new URL(publicUrl).host];
    const isOurs = site
      ? site === 'same-origin' || site === 'none'
      : origin === undefined || (URL.canParse(origin) && hosts.includes(new URL(origin).host));
    next(
      isOurs
        ? undefined
        : new UserError('This form was sent from another site, so nothing was done.', 'forbidden'),
    );
  };
}
