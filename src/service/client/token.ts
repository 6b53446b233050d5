import { z } from 'zod';
import type { Clock } from '../../clock/clock.js';
import { SECOND } from '../../clock/duration.js';
import { UpstreamError } from './error.js';
import { readRefusal } from './refusal.js';
import type { Transport } from './transport.js';

export interface Credentials {
  readonly key: string;
  readonly secret: string;
}

const tokenReply = z.object({
  access_token: z.string().regex(/^[!-~]+$/),
  expires_in: z.coerce.number().nonnegative().catch(599),
});

/**
 * The bearer token, asked for once however many calls wait for it. An early request would return the same
 * token, so one is kept until its time is up or the service turns it down.
 */
export class Tokens {
  readonly #transport: Transport;
  readonly #clock: Clock;
  readonly #basic: string;
  readonly #secret: string;
  #held: { readonly token: string; readonly until: number } | undefined;
  #request: Promise<string> | undefined;

  constructor(transport: Transport, { key, secret }: Credentials, clock: Clock) {
    this.#transport = transport;
    this.#clock = clock;
    this.#basic = Buffer.from(`${key}:${secret}`).toString('base64');
    this.#secret = secret;
  }

  async current(): Promise<string> {
    if (this.#held && this.#clock.now() < this.#held.until) return this.#held.token;
    this.#request ??= this.#fetch().finally(() => {
      this.#request = undefined;
    });
    return this.#request;
  }

  /** A late refusal of an older token leaves the newer one alone. */
  discard(token: string): void {
    if (this.#held?.token === token) this.#held = undefined;
  }

  async #fetch(): Promise<string> {
    const reply = await this.#transport.send({
      method: 'POST',
      path: '/oauth/token',
      headers: { authorization: `Basic ${this.#basic}`, 'content-type': 'application/x-www-form-urlencoded' },
      body: 'grant_type=client_credentials',
    });
    if ('problem' in reply) throw new UpstreamError('unavailable', `POST /oauth/token: ${reply.problem}`);
    const { status } = reply;
    if (status !== 200) {
      const { reason, detail, waitMs } = readRefusal(reply, [this.#basic, this.#secret]);
      const turnedDown = reason === 'login' || reason === 'forbidden' || reason === 'refused';
      // Whatever went wrong here says nothing about the call that needed the token, so it is never permanent.
      const meaning = turnedDown ? 'login' : reason === 'rate-limited' ? reason : 'unavailable';
      throw new UpstreamError(meaning, `POST /oauth/token: ${detail}`, { status, waitMs });
    }
    try {
      const { access_token: token, expires_in: seconds } = tokenReply.parse(JSON.parse(reply.text));
      this.#held = { token, until: this.#clock.now() + seconds * SECOND };
      return token;
    } catch {
      throw new UpstreamError('bad-reply', 'POST /oauth/token: the reply holds no token', { status });
    }
  }
}
