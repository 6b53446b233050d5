import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Response } from 'express';
import pLimit, { type LimitFunction } from 'p-limit';
import { SECOND } from '../../clock/duration.js';
import { free } from '../../http/buffers.js';
import { readBody } from '../../http/request-body.js';
import { TooManyRequests } from '../errors.js';
import { BODY_RULES, isLarge } from './body.js';

const MOST_OPEN_REQUESTS = 256;
const MOST_UNREAD_BYTES = 32 * 2 ** 20;
/** Each fills the buffers of its connection, which the kernel pays for. */
const MOST_WAITING_LARGE_BODIES = 16;
const SMALL_BODIES_AT_ONCE = 32;
const CALLS_AT_ONCE = 2;
/** Of all users together. It is more than one user can have, so nobody waits for a single other. */
const LARGE_CALLS_AT_ONCE = 2;

/** What one user may hold of the hub at a time. A request waits for its turn with its body unread. */
class Share {
  readonly #smallBodies = pLimit(SMALL_BODIES_AT_ONCE);
  readonly #largeBodies = pLimit(1);
  readonly #calls = pLimit(CALLS_AT_ONCE);
  readonly #largeCalls: LimitFunction;
  #open = 0;
  #unreadBytes = 0;

  constructor(largeCalls: LimitFunction) {
    this.#largeCalls = largeCalls;
  }

  requireRoom(largestSize: number): void {
    if (isLarge(largestSize) && this.#largeBodies.pendingCount >= MOST_WAITING_LARGE_BODIES)
      throw new TooManyRequests(
        `A user can have at most ${MOST_WAITING_LARGE_BODIES} large uploads waiting.`,
        SECOND,
      );
    if (this.#open >= MOST_OPEN_REQUESTS)
      throw new TooManyRequests(`A user can have at most ${MOST_OPEN_REQUESTS} requests open.`, SECOND);
    this.#requireRead();
  }

  /** `largestSize` is the most that the body can hold, or 0 to leave it unread. `work` gives the reply's bytes. */
  async serve(
    response: Response,
    largestSize: number,
    work: (body: Buffer) => Promise<Buffer>,
  ): Promise<void> {
    const request = response.req;
    const { socket } = request;
    const over = whenOver(response);
    const answer = async (body: Buffer): Promise<void> => {
      // Without this, the calls that wait would follow one another with nothing let in between.
      await nextTurn();
      if (socket.destroyed) return;
      this.#requireRead();
      const reply = await work(body);
      this.#unreadBytes += reply.length;
      response.end(reply);
      void over.then(() => {
        this.#unreadBytes -= reply.length;
        free(reply);
      });
    };
    const receive = async (): Promise<void> => {
      const body = await readBody(request, BODY_RULES);
      await this.#calls(() => (isLarge(body.length) ? this.#largeCalls(answer, body) : answer(body)));
    };
    this.#open++;
    try {
      if (largestSize === 0) await this.#calls(answer, Buffer.alloc(0));
      else await (isLarge(largestSize) ? this.#largeBodies : this.#smallBodies)(receive);
    } finally {
      void over.then(() => this.#open--);
    }
  }

  #requireRead(): void {
    if (this.#unreadBytes < MOST_UNREAD_BYTES) return;
    throw new TooManyRequests(
      `A user can leave at most ${MOST_UNREAD_BYTES} bytes of replies unread.`,
      SECOND,
    );
  }
}

/** Gives each user's share, by id. */
export function shares(): (userId: number) => Share {
  const all = new Map<number, Share>();
  const largeCalls = pLimit(LARGE_CALLS_AT_ONCE);
  return (userId) => {
    const share = all.get(userId) ?? new Share(largeCalls);
    all.set(userId, share);
    return share;
  };
}

/** Resolves when the reply has been sent or the connection is gone. A pipelined reply is not told of the latter. */
function whenOver(response: Response): Promise<void> {
  const { socket } = response.req;
  return new Promise((resolve) => {
    if (socket.destroyed) return resolve();
    const end = (): void => {
      socket.off('close', end);
      resolve();
    };
    socket.setMaxListeners(0).once('close', end);
    response.once('close', end);
  });
}
