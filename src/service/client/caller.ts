import type { Logger } from 'pino';
import type { Clock } from '../../clock/clock.js';
import { MINUTE, SECOND } from '../../clock/duration.js';
import type { Budget } from './budget.js';
import { UpstreamError } from './error.js';
import { readRefusal } from './refusal.js';
import { describeProblem } from './replies.js';
import type { Call, Operation } from './service.js';
import type { Tokens } from './token.js';
import type { HttpReply, HttpRequest, NoReply, Transport } from './transport.js';

/** Method and path below /api, where `{id}` stands for the request's id. */
export type Route = `${HttpRequest['method']} /${string}`;

export interface ApiRequest<T> {
  readonly route: Route;
  readonly id?: string;
  /** Lists are sent with commas. */
  readonly query?: Readonly<Record<string, string | number | boolean | readonly string[] | undefined>>;
  readonly body?: unknown;
  readonly writes?: boolean;
  readonly outsideQuota?: boolean;
  /** Throws when the body of a success is not what the call returns. */
  read(text: string): T;
}

export interface Connection {
  readonly transport: Transport;
  readonly tokens: Tokens;
  readonly budget: Budget;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  /** Whether to wait and try again; off where a person is waiting for the answer. */
  readonly patient: boolean;
}

const RETRIES = { token: 2, limit: 3, fault: 2 } as const;
const LONGEST_SLEEP = MINUTE + SECOND;
const FIRST_BACKOFF = 500;
const LONGEST_BACKOFF = 10 * SECOND;

/** Makes one lane's requests: budget, token, and the retries that are safe. */
export class Caller {
  readonly #connection: Connection;
  readonly #lane: string;
  readonly #report: (call: Call) => void;

  constructor(connection: Connection, lane: string, report: (call: Call) => void) {
    this.#connection = connection;
    this.#lane = lane;
    this.#report = report;
  }

  async call<T>(operation: Operation, request: ApiRequest<T>): Promise<T> {
    const { budget, clock, signal, patient } = this.#connection;
    const tried = { token: 0, limit: 0, fault: 0 };
    try {
      for (;;) {
        await budget.take(this.#lane);
        const result = await this.#attempt(operation, request);
        if ('value' in result) return result.value;
        const { error, retry } = result;
        const { waitMs = 0 } = error;
        if (signal.aborted || retry === undefined || waitMs > LONGEST_SLEEP) throw error;
        if (retry === 'limit') budget.pause(waitMs);
        const retries = tried[retry]++;
        const atOnce = retry === 'token' && retries === 0;
        if (atOnce) continue;
        if (!patient || retries >= RETRIES[retry]) throw error;
        await clock.sleep(Math.max(backoff(retries), waitMs), signal);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      const mayHaveWritten = error instanceof UpstreamError && error.kind === 'unknown-outcome';
      throw new UpstreamError('aborted', `${request.route}: the bridge is stopping`, { mayHaveWritten });
    }
  }

  async #attempt<T>(operation: Operation, request: ApiRequest<T>): Promise<Attempt<T>> {
    const { transport, tokens, clock, logger, signal } = this.#connection;
    let token: string;
    try {
      token = await tokens.current();
    } catch (error) {
      if (!(error instanceof UpstreamError)) throw error;
      return { error, retry: error.reason === 'login' ? undefined : retryOf(error) };
    }
    const started = clock.now();
    const reply = await transport.send(toHttp(request, token));
    const result = interpret(request, reply, token);
    const outcome = 'value' in result ? 'ok' : signal.aborted ? 'aborted' : result.error.reason;
    if (outcome === 'login') tokens.discard(token);
    const received = 'problem' in reply ? reply.sent : outcome !== 'login' && outcome !== 'rate-limited';
    const call: Call = {
      operation,
      route: request.route,
      outcome,
      status: 'status' in reply ? reply.status : undefined,
      counted: received && !request.outsideQuota,
      durationMs: Math.max(0, clock.now() - started),
    };
    logger.debug({ ...call, lane: this.#lane }, 'upstream call');
    this.#report(call);
    return result;
  }
}

type Retry = keyof typeof RETRIES;
type Attempt<T> =
  { readonly value: T } | { readonly error: UpstreamError; readonly retry: Retry | undefined };

function interpret<T>(request: ApiRequest<T>, reply: HttpReply | NoReply, token: string): Attempt<T> {
  const { route, writes = false } = request;
  const failed = (error: UpstreamError): Attempt<T> => ({ error, retry: retryOf(error) });
  if ('problem' in reply)
    return failed(
      new UpstreamError('unavailable', `${route}: ${reply.problem}`, {
        mayHaveWritten: writes && reply.sent,
      }),
    );
  const { status } = reply;
  if (status < 200 || status > 299) {
    const { reason, detail, waitMs } = readRefusal(reply, [token]);
    const mayHaveWritten = writes && reason === 'unavailable' && status >= 500;
    return failed(new UpstreamError(reason, `${route}: ${detail}`, { status, waitMs, mayHaveWritten }));
  }
  try {
    return { value: request.read(reply.text) };
  } catch (problem) {
    const message = `${route}: unexpected reply: ${describeProblem(problem)}`;
    return failed(new UpstreamError('bad-reply', message, { status, mayHaveWritten: writes }));
  }
}

function retryOf(error: UpstreamError): Retry | undefined {
  if (error.kind !== 'retryable') return undefined;
  return error.reason === 'login' ? 'token' : error.reason === 'rate-limited' ? 'limit' : 'fault';
}

function backoff(retries: number): number {
  return Math.min(FIRST_BACKOFF * 4 ** retries, LONGEST_BACKOFF);
}

function toHttp({ route, id = '', query = {}, body }: ApiRequest<unknown>, token: string): HttpRequest {
  const [method, template] = route.split(' ') as [HttpRequest['method'], string];
  const parameters = Object.entries(query)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${[value].flat().map(encode).join(',')}`);
  return {
    method,
    path: `/api${template.replace('{id}', encode(id))}${parameters.length > 0 ? '?' : ''}${parameters.join('&')}`,
    headers: {
      authorization: `Bearer ${token}`,
      ...(body !== undefined && { 'content-type': 'application/json' }),
    },
    body: body === undefined ? undefined : JSON.stringify(body),
  };
}

// A lone surrogate, which a partner's label can hold, would make encodeURIComponent throw.
function encode(value: unknown): string {
  return encodeURIComponent(String(value).replace(/\p{Cs}/gu, '\uFFFD'));
}
