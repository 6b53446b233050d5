import { createHmac, randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { request } from 'undici';
import type { Clock } from '../../clock/clock.js';
import { MINUTE, SECOND } from '../../clock/duration.js';
import type { Settings } from '../../config/table.js';
import { dispatcherFor } from '../../http/proxy.js';
import { nextNotice } from '../../operations/status/news.js';
import { formatTimestamp } from '../../stix/timestamp.js';
import type { Store } from '../../store/store.js';
import type { WebhookState } from '../../store/sync/webhook.js';
import { readWebhookState, writeWebhookState } from '../../store/sync/webhook.js';

const PATIENCE = 10 * SECOND;
const LONGEST_BACKOFF = 15 * MINUTE;

/** Each call sends what is new. A message is stored before it is sent, and is tried until it gets a 2xx. */
export function createWebhook({
  store,
  settings,
  clock,
  logger,
}: {
  store: Store;
  settings: Settings;
  clock: Clock;
  logger: Logger;
}): (signal?: AbortSignal) => Promise<void> {
  const { 'webhook-url': url, 'webhook-secret': secret, 'webhook-max-tlp': maxTlp } = settings;
  let isFirstRound = true;

  async function save(before: WebhookState, after: WebhookState): Promise<void> {
    if (!isDeepStrictEqual(before, after)) await store.write((tx) => writeWebhookState(tx, after));
  }

  return async (signal) => {
    const state = await readWebhookState(store.read);
    if (!url) return save(state, { ...state, message: null });
    const now = clock.now();
    if (!state.message) {
      const { news, reviewUpTo, told } = await nextNotice(store.read, state, maxTlp, now);
      const body = news && JSON.stringify({ id: randomUUID(), time: formatTimestamp(now), ...news });
      const next = {
        reviewUpTo,
        told,
        message: body ? { body, attempts: 0, dueAt: now, error: null } : null,
      };
      await save(state, next);
      Object.assign(state, next);
    }
    const { message } = state;
    // A restart may have brought a mended URL.
    const isDue = message && (isFirstRound || message.dueAt <= now || message.dueAt > now + LONGEST_BACKOFF);
    isFirstRound = false;
    if (!isDue) return;
    const error = await send(new URL(url), message.body, secret, signal);
    if (signal?.aborted) return;
    if (error && message.attempts === 0)
      logger.warn({ reason: error }, 'The webhook failed, and will be tried again');
    const dueAt = now + Math.min(SECOND * 2 ** message.attempts, LONGEST_BACKOFF);
    await save(state, {
      ...state,
      message: error ? { ...message, attempts: message.attempts + 1, dueAt, error } : null,
    });
  };
}

/** Resolves to what went wrong, in words that leave the URL's path out. Redirects are not followed. */
async function send(
  url: URL,
  body: string,
  secret: string | undefined,
  stopping: AbortSignal | undefined,
): Promise<string | undefined> {
  const dispatcher = dispatcherFor(url, process.env);
  const signature = secret && `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  try {
    const reply = await request(url, {
      dispatcher,
      method: 'POST',
      headers: { 'content-type': 'application/json', ...(signature && { 'x-bridge-signature': signature }) },
      body,
      headersTimeout: PATIENCE,
      signal: stopping ?? null,
    });
    reply.body.on('error', () => undefined).destroy();
    const { statusCode } = reply;
    return statusCode < 300 ? undefined : `${url.host} answered ${statusCode}`;
  } catch (error) {
    const { code, name } = error as NodeJS.ErrnoException;
    return `${url.host} gave no answer (${code ?? name})`;
  } finally {
    await dispatcher.destroy();
  }
}
