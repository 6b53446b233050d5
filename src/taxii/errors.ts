import { randomUUID } from 'node:crypto';
import { STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler } from 'express';
import type { Logger } from 'pino';
import { AccessRefused } from '../access/refusal.js';
import { HTTP_STATUS, UserError } from '../errors/user-error.js';
import { isDiskFull } from '../sqlite/disk-full.js';
import { isUnavailable, RETRY_AFTER_SECONDS } from '../store/unavailable.js';
import { sendResource } from './respond.js';

/** A refusal whose message is meant for the client. */
export class TaxiiError extends Error {
  constructor(
    readonly status: number,
    description: string,
  ) {
    super(description);
  }
}

/** Answers any error with an error resource. The cause of a 5xx goes to the log alone, under the `error_id`. */
export function renderErrors(logger: Logger): ErrorRequestHandler {
  return (error: unknown, request, response, _next) => {
    const id = String(response.getHeader('x-request-id') ?? randomUUID());
    const { status, message } = explain(error);
    if (status >= 500)
      logger.error({ err: error, requestId: id, method: request.method }, 'A request failed');
    if (response.headersSent) return void response.destroy();
    if (status === 503 && !response.hasHeader('Retry-After'))
      response.setHeader('Retry-After', RETRY_AFTER_SECONDS);
    const resource = {
      title: STATUS_CODES[status],
      description: message,
      error_id: id,
      http_status: `${status}`,
    };
    sendResource(response, resource, status);
  };
}

function explain(error: unknown): { status: number; message: string } {
  if (error instanceof TaxiiError || error instanceof AccessRefused) return error;
  if (error instanceof UserError && error.kind !== 'failed')
    return { status: HTTP_STATUS[error.kind], message: error.message };
  if (error instanceof URIError) return { status: 400, message: 'The path has a malformed percent escape.' };
  if (isDiskFull(error)) {
    return { status: 507, message: "The server's disk is full. Send the request again later." };
  }
  if (isUnavailable(error)) {
    return {
      status: 503,
      message: "The server's database is not answering. Send the request again shortly.",
    };
  }
  return { status: 500, message: 'The server could not complete the request. Its log has the cause.' };
}
