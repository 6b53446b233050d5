import { STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler } from 'express';
import type { Logger } from 'pino';
import { HTTP_STATUS, UserError } from '../errors/user-error.js';
import { isDiskFull } from '../sqlite/disk-full.js';
import { isUnavailable, RETRY_AFTER_SECONDS } from '../store/unavailable.js';
import { html } from './view/html.js';
import type { Site } from './view/layout.js';
import { lonePage } from './view/layout.js';
import { emptyState, inConsoleWords } from './view/widgets.js';
import type { Page } from './visit.js';

export function statusOf({ kind }: UserError): number {
  // Such as a URL that does not answer, which is no fault of this server.
  return kind === 'failed' ? 422 : HTTP_STATUS[kind];
}

const TITLES: Partial<Record<UserError['kind'], string>> = {
  'not-found': 'Not found',
  forbidden: 'Not for your account',
  unavailable: 'Not now',
};

export function refusalPage(error: UserError): Page {
  const title = TITLES[error.kind] ?? 'Nothing was done';
  const body = html`<h1>${title}</h1><div class="card">${emptyState(inConsoleWords(error.message))}</div>`;
  return { title, status: statusOf(error), section: '', body };
}

export function renderErrorPages(site: Site, logger: Logger): ErrorRequestHandler {
  return (error: Error, _request, response, next) => {
    if (response.headersSent) return next(error);
    const requestId = response.getHeader('x-request-id');
    const { status, message } = explainError(error, requestId);
    if (status >= 500) logger.error({ err: error, requestId }, 'A console page failed');
    if (status === 503) response.setHeader('Retry-After', RETRY_AFTER_SECONDS);
    const title = STATUS_CODES[status] ?? 'Error';
    const body = html`<h1>${title}</h1><p>${message}</p><p><a href="${site.base}/">Back to the console</a></p>`;
    response.removeHeader('Content-Disposition');
    response
      .status(status)
      .type('html')
      .send(lonePage(site, title, body));
  };
}

function explainError(
  error: Error & { status?: number },
  requestId: unknown,
): { status: number; message: string } {
  if (error instanceof UserError) return { status: statusOf(error), message: error.message };
  // A malformed path or form is marked with a status.
  const { status = 500, message } = error;
  if (status >= 400 && status < 500) return { status, message };
  if (isDiskFull(error)) return { status: 507, message: "The server's disk is full, so nothing was done." };
  if (isUnavailable(error))
    return { status: 503, message: "The server's database is not answering. Try again shortly." };
  return { status: 500, message: `The server's log has the cause, under the request id ${requestId}.` };
}
