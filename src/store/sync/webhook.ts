import { z } from 'zod';
import { readState, writeState } from '../state.js';
import type { Db } from '../store.js';

const STATE = 'webhook';

const webhookState = z.object({
  /** The key of the last review item that it has told of. */
  reviewUpTo: z.number(),
  /** The names of the troubles that it has told of, and that last. */
  told: z.array(z.string()),
  /** The one that is on its way. Others wait until it has arrived. */
  message: z
    .object({ body: z.string(), attempts: z.number(), dueAt: z.number(), error: z.string().nullable() })
    .nullable(),
});
export type WebhookState = z.infer<typeof webhookState>;

export async function readWebhookState(db: Db): Promise<WebhookState> {
  return (await readState(db, STATE, webhookState)) ?? { reviewUpTo: 0, told: [], message: null };
}

export function writeWebhookState(tx: Db, state: WebhookState): Promise<void> {
  return writeState(tx, STATE, state);
}
