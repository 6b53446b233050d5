import { z } from 'zod';
import { SECOND } from '../../clock/duration.js';
import type { FailureReason } from './service.js';
import type { HttpReply } from './transport.js';

export interface Refusal {
  readonly reason: FailureReason;
  /** The status and the service's own words, on one short line. */
  readonly detail: string;
  readonly waitMs?: number;
}

const words = z.string().catch('');
const errorBody = z.object({
  error: words,
  error_description: words,
  message: words,
  waitTime: z.number().nonnegative().optional().catch(undefined),
});
type ErrorBody = z.infer<typeof errorBody>;

const UNSTATED_WAIT = 10 * SECOND;
const LONGEST_DETAIL = 300;
const BAD_TOKEN = /\b(expired|invalid)\b.{0,20}\btoken|\btoken\b.{0,60}\b(expired|invalid)/i;
const NO_ROUTE =
  /\b(no|no such|unknown|unsupported) (route|handler|endpoint|operation|static resource)|method.{0,80} not (supported|allowed)|^cannot (get|post|put|delete) /i;

/** What a reply other than a success means. `secrets` are struck out, since a service may quote what it was sent. */
export function readRefusal(reply: HttpReply, secrets: readonly string[]): Refusal {
  const body = parseErrorBody(reply.text);
  const isPage = reply.text.trimStart().startsWith('<');
  let said = body ? body.message || body.error_description || body.error : isPage ? '' : reply.text;
  if (reply.status < 400 && reply.headers.location) said = `redirected to ${reply.headers.location}`;
  const reason = reasonOf(reply.status, body, said.slice(0, LONGEST_DETAIL), isPage);
  for (const secret of secrets) said = said.replaceAll(secret, '[hidden]');
  said = said
    .slice(0, LONGEST_DETAIL)
    .replace(/[\s\p{Cc}\p{Cs}]+/gu, ' ')
    .trim();
  return {
    reason,
    detail: said ? `HTTP ${reply.status}: ${said}` : `HTTP ${reply.status}`,
    waitMs: waitOf(reply, body) ?? (reason === 'rate-limited' ? UNSTATED_WAIT : undefined),
  };
}

function reasonOf(status: number, body: ErrorBody | undefined, said: string, isPage: boolean): FailureReason {
  switch (status) {
    case 400:
      // The service answers an expired token with 400, not 401.
      if (body?.error === 'invalid_token' || BAD_TOKEN.test(body?.error_description ?? '')) return 'login';
      return NO_ROUTE.test(said) ? 'unsupported' : 'refused';
    case 401:
      return 'login';
    case 403:
      // A web page comes from a gateway or proxy, and says nothing of the bridge's permissions.
      return isPage ? 'unavailable' : 'forbidden';
    case 404:
      return isPage || NO_ROUTE.test(said) ? 'unsupported' : 'not-found';
    case 405:
    case 410:
    case 501:
      return 'unsupported';
    case 413:
      return 'too-large';
    case 429:
      return 'rate-limited';
    case 407:
    case 408:
    case 423:
    case 425:
      return 'unavailable';
    default:
      return status >= 400 && status < 500 ? 'refused' : 'unavailable';
  }
}

function waitOf(reply: HttpReply, body: ErrorBody | undefined): number | undefined {
  if (body?.waitTime !== undefined) return Math.ceil(body.waitTime);
  const seconds = String(reply.headers['retry-after']);
  return /^\d{1,6}$/.test(seconds) ? Number(seconds) * SECOND : undefined;
}

function parseErrorBody(text: string): ErrorBody | undefined {
  try {
    return errorBody.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
