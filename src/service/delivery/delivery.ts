import { MINUTE, SECOND } from '../../clock/duration.js';
import { reviewMarkings } from '../../intake/markings/recheck.js';
import { storable } from '../../store/batch.js';
import {
  capDueTimes,
  earliestDue,
  firstDue,
  type OutboxItem,
  updateItem,
} from '../../store/outbox/outbox.js';
import { failedAs, UpstreamError } from '../client/error.js';
import { type DeliveryParts, deliverItem } from './courier.js';
import { NotYet } from './part-writer.js';
import { takeRetries } from './retries.js';

const FIRST_BACKOFF_MS = 500;
const LONGEST_BACKOFF_MS = 30 * SECOND;

/** A 500 may be this one report's doing, and trying it twice a minute for ever would eat the quota. */
const LONGEST_POISON_BACKOFF_MS = 15 * MINUTE;
const POISON_ATTEMPTS = 20;

/** Nothing is ever put off for longer, so a later time means that the clock has stepped back. */
const HORIZON_MS = 20 * MINUTE;

const CALLS_PER_TURN = 10;

export interface Delivery {
  /** Does all that is due, and says when more will be (epoch ms); undefined when the outbox is empty. */
  runOnce(signal?: AbortSignal): Promise<number | undefined>;
}

/** The outbox's one worker. Accounts take turns, so a large push holds up nobody else's. */
export function createDelivery(parts: DeliveryParts): Delivery {
  const { store, service, clock, logger } = parts;
  const lastTurns = new Map<string, number>();
  let isFirstRound = true;
  let turn = 0;
  let calls = 0;
  let failuresInARow = 0;
  let pause = { from: 0, until: 0 };
  service.onCall(({ outcome }) => {
    calls++;
    if (outcome === 'ok') failuresInARow = 0;
  });

  async function takeTurn(item: OutboxItem, signal: AbortSignal | undefined): Promise<void> {
    lastTurns.set(item.owner, ++turn);
    calls = 0;
    const shouldYield = async (): Promise<boolean> =>
      signal?.aborted ||
      (calls >= CALLS_PER_TURN &&
        (await earliestDue(store.read)).some(
          ({ owner, dueAt }) => owner !== item.owner && dueAt <= clock.now(),
        ));
    try {
      await deliverItem(parts, item.key, shouldYield);
    } catch (error) {
      if (!signal?.aborted && !failedAs(error, 'aborted')) await putOff(item, error);
      else pause = { from: clock.now(), until: clock.now() + FIRST_BACKOFF_MS };
    }
  }

  async function putOff(item: OutboxItem, error: unknown): Promise<void> {
    const now = clock.now();
    const reason = error instanceof Error ? error.message : String(error);
    const about = { account: item.owner_name, trackingId: item.tracking_id, attempts: item.attempts + 1 };
    let isPoison = false;
    if (error instanceof UpstreamError) {
      const rest =
        error.waitMs ?? (failedAs(error, 'not-found') ? 0 : backoff(failuresInARow++, LONGEST_BACKOFF_MS));
      pause = { from: now, until: now + rest };
      isPoison = error.status === 500 && item.attempts >= POISON_ATTEMPTS;
      logger[item.attempts === 0 ? 'warn' : 'debug']({ ...about, reason }, 'Delivery will be tried again');
    } else if (!(error instanceof NotYet)) {
      isPoison = true;
      logger.error({ ...about, err: error }, 'Delivery failed unexpectedly, and will be tried again');
    }
    const delay = backoff(item.attempts, isPoison ? LONGEST_POISON_BACKOFF_MS : LONGEST_BACKOFF_MS);
    await store.write((tx) =>
      updateItem(tx, item.key, {
        attempts: item.attempts + 1,
        due_at: now + delay,
        last_error: storable(reason),
      }),
    );
  }

  return {
    async runOnce(signal): Promise<number | undefined> {
      for (;;) {
        // After an upgrade, nothing leaves before every rank is right.
        await reviewMarkings(parts, isFirstRound ? Number.POSITIVE_INFINITY : undefined);
        isFirstRound = false;
        await takeRetries(parts);
        const waiting = await earliestDue(store.read);
        if (waiting.length === 0) return undefined;

        const now = clock.now();
        if (waiting.some(({ dueAt }) => dueAt > now + HORIZON_MS)) {
          await store.write((tx) => capDueTimes(tx, now + HORIZON_MS, now));
          continue;
        }
        const resumeAt = now < pause.from ? 0 : pause.until;
        const nextAt = Math.max(resumeAt, Math.min(...waiting.map(({ dueAt }) => dueAt)));
        if (nextAt > now || signal?.aborted) return nextAt;

        const [next] = waiting
          .filter(({ dueAt }) => dueAt <= now)
          .sort((a, b) => (lastTurns.get(a.owner) ?? 0) - (lastTurns.get(b.owner) ?? 0));
        const item = next && (await firstDue(store.read, next.owner));
        if (item) await takeTurn(item, signal);
      }
    },
  };
}

function backoff(failures: number, longest: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** failures, longest);
}
