import { type Dispatcher, request } from 'undici';
import { z } from 'zod';
import type { Clock } from '../clock/clock.js';
import { DAY, MINUTE, SECOND } from '../clock/duration.js';
import { clip, span } from '../formats/words.js';
import type { Environment } from '../http/proxy.js';
import { dispatcherFor, isThisMachine } from '../http/proxy.js';
import { loadCredentials } from './credentials.js';
import type { SourceSettings } from './source.js';
import { PLACEHOLDER, SourceError } from './source.js';
import { tooLarge, unpack } from './unpack.js';

const PATIENCE = MINUTE;
const LONGEST_DOWNLOAD = 15 * MINUTE;
const MOST_REDIRECTS = 5;
/** A longer `Retry-After` ends the poll, and the next one keeps to it. */
const LONGEST_WAIT = MINUTE;
const MOST_WAITS = 3;

export interface Reply {
  /** 200, 206 or 304. */
  readonly status: number;
  header(name: string): string | undefined;
  /** Unpacked. */
  readonly body: Buffer;
  /** Whether only the closing of the connection marked its end, which a fault does too. */
  readonly isOpenEnded: boolean;
}

export interface SourceClient {
  /** The source's own, with the secret in it if it takes one there. */
  readonly url: URL;
  /** Throws `SourceError` at any other status, and at a reply that is cut off or too large. */
  get(url: URL, headers?: Readonly<Record<string, string | undefined>>, mostBytes?: number): Promise<Reply>;
  /** A text without the secret, which a server may have quoted. */
  redact(text: string): string;
  close(): Promise<void>;
}

/** Credentials and the client certificate go to the source's own origin, and never where a redirect leaves it. */
export async function openClient(
  settings: SourceSettings,
  { clock, signal, env = process.env }: { clock: Clock; signal?: AbortSignal | undefined; env?: Environment },
): Promise<SourceClient> {
  const { secret, headers: login, tls } = await loadCredentials(settings, env);
  const home = new URL(settings.url.replaceAll(PLACEHOLDER, encodeURIComponent(secret ?? '')));
  const dispatchers = new Map<string, Dispatcher>();

  function send(
    url: URL,
    headers: Readonly<Record<string, string | undefined>>,
  ): Promise<Dispatcher.ResponseData> {
    const isHome = url.origin === home.origin;
    const dispatcher = dispatchers.get(url.origin) ?? dispatcherFor(url, env, isHome ? tls : {});
    dispatchers.set(url.origin, dispatcher);
    return request(url, {
      dispatcher,
      headers: {
        'user-agent': 'enclave-bridge',
        'accept-encoding': 'gzip',
        ...headers,
        ...(isHome && login),
      },
      headersTimeout: PATIENCE,
      bodyTimeout: PATIENCE,
      signal: signal ?? null,
    });
  }

  async function follow(
    first: URL,
    headers: Readonly<Record<string, string | undefined>>,
    mostBytes: number,
  ): Promise<Reply> {
    for (let [url, redirects, waits] = [first, 0, 0]; ; ) {
      const { statusCode: status, headers: given, body } = await send(url, headers);
      const header = (name: string): string | undefined => [given[name]].flat()[0];
      if (status === 200 || status === 206) {
        const isOpenEnded = !header('content-length') && !header('transfer-encoding');
        return { status, header, isOpenEnded, body: await unpack(await collect(body, mostBytes), mostBytes) };
      }
      body.on('error', () => undefined).destroy();
      if (status === 304) return { status, header, isOpenEnded: false, body: Buffer.alloc(0) };
      const location = [301, 302, 303, 307, 308].includes(status) && header('location');
      const wait = status === 429 || status === 503 ? waitOf(header('retry-after'), clock.now()) : undefined;
      if (location && ++redirects <= MOST_REDIRECTS) url = redirected(url, location);
      else if (wait !== undefined && wait <= LONGEST_WAIT && ++waits <= MOST_WAITS)
        await clock.sleep(wait, signal);
      else
        throw new SourceError(
          refusalOf(url, status, url.origin === home.origin),
          status,
          wait && clock.now() + wait,
        );
    }
  }

  return {
    url: home,
    async get(url, headers = {}, mostBytes = Number.POSITIVE_INFINITY): Promise<Reply> {
      try {
        return await follow(url, headers, Math.min(mostBytes, settings.maxSize * 2 ** 20));
      } catch (error) {
        if (error instanceof SourceError || signal?.aborted) throw error;
        const { code, message } = error as NodeJS.ErrnoException;
        const advice = /CERT|SIGNATURE/.test(code ?? '') ? ' A private CA is given with --ca.' : '';
        throw new SourceError(
          `${url.host} gave no whole answer: ${clip(message || String(code), 200)}.${advice}`,
        );
      }
    },
    redact: (text) =>
      [
        secret,
        secret && encodeURIComponent(secret),
        login.authorization?.replace(/^\w+ /, ''),
      ].reduce<string>((left, hidden) => (hidden ? left.replaceAll(hidden, PLACEHOLDER) : left), text),
    async close(): Promise<void> {
      await Promise.all([...dispatchers.values()].map((dispatcher) => dispatcher.destroy()));
    },
  };
}

async function collect(body: AsyncIterable<Buffer>, mostBytes: number): Promise<Buffer> {
  const deadline = performance.now() + LONGEST_DOWNLOAD;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > mostBytes) throw tooLarge(mostBytes);
    if (performance.now() > deadline)
      throw new SourceError(`The download took over ${span(LONGEST_DOWNLOAD)}.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

function redirected(from: URL, location: string): URL {
  const to = new URL(location, from);
  if (to.protocol !== 'https:' && to.protocol !== from.protocol)
    throw new SourceError(
      `${from.host} redirects from ${from.protocol} to ${to.protocol}, which is not followed.`,
    );
  if (isThisMachine(to) && !isThisMachine(from))
    throw new SourceError(`${from.host} redirects to this machine, which is not followed.`);
  return to;
}

function waitOf(retryAfter: string | undefined, now: number): number | undefined {
  const wait = /^\d+$/.test(retryAfter ?? '')
    ? Number(retryAfter) * SECOND
    : Date.parse(retryAfter ?? '') - now;
  return Number.isNaN(wait) ? undefined : Math.min(Math.max(wait, 0), DAY);
}

function refusalOf({ host }: URL, status: number, isHome: boolean): string {
  const advice = isHome
    ? ' Check the credentials.'
    : ' It was reached by a redirect, so it was sent no credentials.';
  return `${host} answered ${status}.${status === 401 || status === 403 ? advice : ''}`;
}

/** The JSON in a reply. */
export function jsonOfReply({ body }: Reply): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(body));
  } catch {
    const isPage = /^\s*</.test(body.toString('utf8', 0, 200));
    throw new SourceError(
      `The reply is ${body.length === 0 ? 'empty' : isPage ? 'a web page' : 'cut off, or not JSON'}.`,
    );
  }
}

export const validators = z.object({ etag: z.string().optional(), modified: z.string().optional() });
export type Validators = z.infer<typeof validators>;

/** A whole file, or undefined if it is the one that these validators came with. */
export async function getIfChanged(
  client: SourceClient,
  url: URL,
  { etag, modified }: Validators,
): Promise<{ reply: Reply; validators: Validators } | undefined> {
  const reply = await client.get(url, etag ? { 'if-none-match': etag } : { 'if-modified-since': modified });
  if (reply.status === 304 && (etag || modified)) return undefined;
  if (reply.status !== 200)
    throw new SourceError(`${url.host} answered ${reply.status} when asked for the whole file.`);
  // A date is to the second, so it cannot tell a file from the one that replaces it within that second.
  const isSettled =
    Date.parse(reply.header('date') ?? '') - Date.parse(reply.header('last-modified') ?? '') > SECOND;
  return {
    reply,
    validators: {
      etag: reply.header('etag'),
      modified: isSettled ? reply.header('last-modified') : undefined,
    },
  };
}
