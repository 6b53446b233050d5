import type { Response } from 'express';
import { free } from '../http/buffers.js';
import { Budget, type Limits, STALL_MS, type Transfer } from './budget.js';
import { callerKey } from './rate-limit.js';
import { deferral } from './refusal.js';

const MIB = 2 ** 20;

/** Up to this size a body or a reply is ordinary. Larger ones have a budget apart, and never hold these up. */
export const ORDINARY_BYTES = 2 * MIB;

/** A transfer has moved when this much more of it has. */
const STEP_BYTES = 256 * 1024;

const LIMITS = {
  replies: { ordinary: { each: 32 * MIB, total: 128 * MIB }, large: { each: 64 * MIB, total: 128 * MIB } },
  uploads: { ordinary: { each: 16 * MIB, total: 128 * MIB }, large: { each: 64 * MIB, total: 192 * MIB } },
} satisfies Record<string, Record<'ordinary' | 'large', Limits>>;

export type Pieces = readonly (string | Uint8Array)[];

/** Runs `work` with a room that is given back when it ends. The response's caller must be known. */
export type WithRoom = <Result>(response: Response, work: (room: Room) => Promise<Result>) => Promise<Result>;

interface Budgets {
  readonly kind: keyof typeof LIMITS;
  readonly ordinary: Budget;
  readonly large: Budget;
}

/** The memory that all requests of one kind share. */
export function createRooms(kind: Budgets['kind']): WithRoom {
  const budgets = {
    kind,
    ordinary: new Budget(LIMITS[kind].ordinary),
    large: new Budget(LIMITS[kind].large),
  };
  return async (response, work) => {
    const room = new Room(budgets, response);
    try {
      return await work(room);
    } finally {
      room.release();
    }
  };
}

/** The memory that one request holds for its body or its reply. */
export class Room implements Transfer {
  readonly caller: string;
  movedAt: number | undefined;
  readonly #budgets: Budgets;
  readonly #response: Response;
  #budget: Budget | undefined;
  #sinceMoved = 0;
  #onClose: (() => void) | undefined;

  constructor(budgets: Budgets, response: Response) {
    this.caller = callerKey(response);
    this.#budgets = budgets;
    this.#response = response;
    response.once('close', () => this.#onClose?.());
  }

  /** Waits until the request may hold this much. It may ask again, for a large amount after an ordinary one. */
  async reserve(bytes: number): Promise<void> {
    const { kind, ordinary, large } = this.#budgets;
    const budget = bytes > ORDINARY_BYTES ? large : ordinary;
    this.movedAt = undefined;
    this.#onClose = () => budget.release(this);
    // An ordinary one counts in full, which also limits how many are worked on at once.
    const granted = !this.#response.destroyed && (await budget.claim(this, Math.max(bytes, ORDINARY_BYTES)));
    this.#onClose = undefined;
    if (!granted) {
      const limit = `${budget.limits.each / MIB} MiB of ${budget === large ? 'large ' : ''}${kind}`;
      throw deferral(
        this.#response,
        429,
        STALL_MS,
        `An account may have ${limit} under way, and those of this one have stalled. Finish them, or close their connections.`,
      );
    }
    if (this.#budget !== budget) this.#budget?.release(this);
    this.#budget = budget;
  }

  release(): void {
    this.#budget?.release(this);
    this.#budget = undefined;
  }

  /** Says that these bytes have crossed, and that the server waits for the client to go on. */
  advance(bytes: number): void {
    this.#sinceMoved += bytes;
    if (this.movedAt !== undefined && this.#sinceMoved < STEP_BYTES) return;
    this.movedAt = performance.now();
    this.#sinceMoved = 0;
  }

  /** Says that the server has work to do, and the client none. */
  rest(): void {
    this.movedAt = undefined;
  }

  /** Writes the body of the reply as fast as the client takes it, and uses the pieces up unless they are shared. */
  async send(pieces: Pieces, isShared = false): Promise<void> {
    const response = this.#response;
    const buffers = pieces.map((piece) => (typeof piece === 'string' ? Buffer.from(piece) : piece));
    let left = buffers.reduce((total, buffer) => total + buffer.length, 0);
    this.#budget?.resize(this, left);
    const flush = (write: (done: () => void) => void): Promise<void> =>
      new Promise((resolve) => {
        this.movedAt = performance.now();
        this.#onClose = resolve;
        if (response.destroyed) resolve();
        else write(() => resolve());
      });

    let unflushed = 0;
    for (const buffer of buffers) {
      for (let at = 0; at < buffer.length && !response.destroyed; at += STEP_BYTES) {
        const chunk = buffer.subarray(at, at + STEP_BYTES);
        unflushed += chunk.length;
        left -= chunk.length;
        if (unflushed < STEP_BYTES || left < STEP_BYTES) response.write(chunk);
        else {
          await flush((done) => response.write(chunk, done));
          unflushed = 0;
        }
      }
    }
    await flush((done) => response.end(done));
    // Left to the collector, a stream of pages would start a full collection every few requests.
    if (!isShared && (response.writableFinished || response.closed))
      for (const buffer of buffers) free(buffer);
  }

  cut(): void {
    this.#response.destroy();
  }
}
