import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import type { Clock } from '../clock/clock.js';
import { HOUR, MINUTE, SECOND } from '../clock/duration.js';
import type { ReceiptRow } from '../store/accounts/receipts.js';
import { addReceipt, deleteReceipt, findReceipt, updateReceipt } from '../store/accounts/receipts.js';
import type { Store } from '../store/store.js';
import type { Browser } from './session.js';

// A browser's form is always answered with a redirect, and what it is to be shown waits here. So Back and a reload
// send nothing again, and a form that does come twice is acted on once, on any replica.

const KEPT_FOR = 12 * HOUR;
/** After this long the process that was acting on a form is taken for dead. */
const LONGEST_ACTION = 10 * MINUTE;
const WAIT_MS = 25;
const DOUBLE_CLICK = 10 * SECOND;
const [IV_BYTES, TAG_BYTES] = [12, 16];

/** Where a form leads. With `isDone`, sending it again leads there too, and does nothing. */
export interface Onward {
  readonly location: string;
  readonly notice?: string | undefined;
  readonly isDone: boolean;
}

export interface Receipts {
  /** Resolves to an id by which this browser alone can recall it. */
  keep(content: unknown, lifetime?: number): Promise<string>;
  recall(id: string): Promise<unknown>;
  /** Resolves to where the browser goes. */
  once(form: unknown, isAbandoned: () => boolean, act: () => Promise<Onward>): Promise<string>;
  /** What an action said of itself, the first time that this is asked. Later it may no longer be so. */
  takeNotice(id: string): Promise<string | undefined>;
}

export function receiptsOf(
  { store, clock }: { store: Store; clock: Clock },
  { accountId, key }: Browser,
): Receipts {
  function seal(content: unknown): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv('aes-256-gcm', key, iv);
    return Buffer.concat([
      iv,
      cipher.update(JSON.stringify(content)),
      cipher.final(),
      cipher.getAuthTag(),
    ]).toString('base64');
  }

  function open(row: ReceiptRow | undefined): unknown {
    if (!row?.sealed) return undefined;
    const bytes = Buffer.from(row.sealed, 'base64');
    const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, IV_BYTES)).setAuthTag(
      bytes.subarray(-TAG_BYTES),
    );
    const text = decipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES));
    try {
      return JSON.parse(Buffer.concat([text, decipher.final()]).toString());
    } catch {
      // It is another browser's.
      return undefined;
    }
  }

  const find = (id: string): Promise<ReceiptRow | undefined> => findReceipt(store.read, id, clock.now());
  const update = (id: string, change: Partial<ReceiptRow>): Promise<void> =>
    store.writeUnordered((tx) => updateReceipt(tx, id, change));
  const add = (id: string, sealed: string | null, lifetime: number): Promise<boolean> =>
    store.writeUnordered((tx) =>
      addReceipt(
        tx,
        { id, account_id: accountId, sealed, shown: 0, expires_at: clock.now() + lifetime },
        clock.now(),
      ),
    );
  const withNotice = (id: string, { location, notice }: Onward): string =>
    notice ? `${location}${location.includes('?') ? '&' : '?'}done=${id}` : location;

  return {
    async keep(content, lifetime = KEPT_FOR): Promise<string> {
      const id = randomBytes(16).toString('hex');
      await add(id, seal(content), lifetime);
      return id;
    },

    recall: async (id) => (id ? open(await find(id)) : undefined),

    async once(form, isAbandoned, act): Promise<string> {
      const id = createHmac('sha256', key).update(JSON.stringify(form)).digest('hex').slice(0, 32);
      while (!(await add(id, null, LONGEST_ACTION))) {
        let row = await find(id);
        for (; row?.sealed === null && !isAbandoned(); row = await find(id)) await setTimeout(WAIT_MS);
        if (isAbandoned()) return '';
        if (!row) continue;
        // The first click's page may have taken the notice, and never been drawn.
        if (row.shown && clock.now() < row.expires_at - KEPT_FOR + DOUBLE_CLICK)
          await update(id, { shown: 0 });
        return withNotice(id, open(row) as Onward);
      }
      let onward: Onward | undefined;
      try {
        onward = await act();
        return withNotice(id, onward);
      } finally {
        const settling = onward?.isDone
          ? update(id, { sealed: seal(onward), expires_at: clock.now() + KEPT_FOR })
          : store.writeUnordered((tx) => deleteReceipt(tx, id));
        // What was done must not be reported as a failure for want of its receipt.
        await settling.catch(() => undefined);
      }
    },

    async takeNotice(id): Promise<string | undefined> {
      const row = id ? await find(id) : undefined;
      const notice = row && !row.shown ? (open(row) as Partial<Onward> | undefined)?.notice : undefined;
      if (notice) await update(id, { shown: 1 });
      return notice;
    },
  };
}
