import { createRequire } from 'node:module';
import type { Dispatcher } from 'undici';
import type { Clock } from '../../clock/clock.js';
import { formatDuration, SECOND } from '../../clock/duration.js';
import { dispatcherFor, type Environment } from '../../http/proxy.js';

export interface HttpRequest {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** Below the base URL, with its query. */
  readonly path: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
}

export interface HttpReply {
  readonly status: number;
  readonly headers: Dispatcher.ResponseData['headers'];
  readonly text: string;
}

/** No whole reply came. `sent` is false only when the service cannot have seen the request. */
export interface NoReply {
  readonly problem: string;
  readonly sent: boolean;
}

export interface TransportOptions {
  readonly url: string;
  readonly clock: Clock;
  readonly timeoutMs: number;
  readonly maxReplyBytes: number;
  readonly env: Environment;
  readonly signal: AbortSignal;
}

const { version } = createRequire(import.meta.url)('../../../package.json') as { version: string };

const IDENTIFICATION = {
  'client-type': 'API',
  'client-version': version,
  'client-metatag': 'enclave-bridge',
  'user-agent': `enclave-bridge/${version}`,
  accept: 'application/json, text/plain, */*',
};

const UTF8 = new TextDecoder();

/** Calls back just before a request is written: after the connection, any tunnel and TLS are in place. */
function onceConnected(listener: () => void): Dispatcher.DispatcherComposeInterceptor {
  return (dispatch) => (options, handler) => {
    const start = handler.onRequestStart?.bind(handler);
    handler.onRequestStart = (controller, context): void => {
      listener();
      start?.(controller, context);
    };
    return dispatch(options, handler);
  };
}

/** One HTTP exchange at a time with the service, bounded in time and size. Redirects are not followed. */
export class Transport {
  clockOffset: number | undefined;
  readonly #options: TransportOptions;
  readonly #base: URL;
  readonly #dispatcher: Dispatcher;

  constructor(options: TransportOptions) {
    this.#options = options;
    this.#base = new URL(options.url);
    this.#dispatcher = dispatcherFor(this.#base, options.env);
  }

  async send(request: HttpRequest): Promise<HttpReply | NoReply> {
    const { clock, signal, timeoutMs } = this.#options;
    if (signal.aborted) return { problem: 'the bridge is stopping', sent: false };
    const exchange = new AbortController();
    const stop = (): void => exchange.abort(new Error('the bridge is stopping'));
    // The network runs on real time whatever the clock says. One deadline covers a reply that trickles in, too.
    const deadline = setTimeout(
      () => exchange.abort(new Error(`no whole reply within ${formatDuration(timeoutMs)}`)),
      timeoutMs,
    );
    signal.addEventListener('abort', stop);
    let sent = false;
    const dispatcher = this.#dispatcher.compose(
      onceConnected(() => {
        sent = !exchange.signal.aborted;
      }),
    );
    try {
      const sentAt = clock.now();
      const { statusCode, headers, body } = await dispatcher.request({
        origin: this.#base.origin,
        path: this.#base.pathname.replace(/\/$/, '') + request.path,
        method: request.method,
        headers: { ...IDENTIFICATION, ...request.headers },
        body: request.body,
        signal: exchange.signal,
      });
      this.#readDate(String(headers.date), sentAt);
      return { status: statusCode, headers, text: await this.#readBody(body) };
    } catch (error) {
      const { code = '', message } = error as NodeJS.ErrnoException;
      return { problem: message || code, sent };
    } finally {
      clearTimeout(deadline);
      signal.removeEventListener('abort', stop);
    }
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  async #readBody(body: AsyncIterable<Buffer>): Promise<string> {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of body) {
      size += chunk.length;
      if (size > this.#options.maxReplyBytes)
        throw new Error(`the reply is larger than ${this.#options.maxReplyBytes} bytes`);
      chunks.push(chunk);
    }
    return UTF8.decode(Buffer.concat(chunks));
  }

  #readDate(header: string, sentAt: number): void {
    const date = Date.parse(header);
    if (Number.isNaN(date)) return;
    // The header is cut to a second, and was written at some time between request and reply.
    const receivedAt = this.#options.clock.now();
    const agrees = date <= receivedAt + SECOND / 2 && date + SECOND >= sentAt - SECOND / 2;
    this.clockOffset = agrees ? 0 : date + SECOND / 2 - receivedAt;
  }
}
