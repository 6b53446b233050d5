import { type HubDb, within } from '../db/database.js';

/**
 * Lets a search on PROCESSED_AT find what the sources and submissions of one enclave now say, in the others that hold
 * the values. Not in one with a reader who cannot read that enclave: the date would tell them what it holds.
 */
export function markRescored(db: HubDb, sourceEnclaveId: number, entityIds: readonly number[]): void {
  if (entityIds.length === 0) return;
  db.run(
    `WITH readers AS (
       SELECT user_id, enclave_id FROM grants WHERE can_read
       UNION ALL SELECT u.id, e.id FROM users u, enclaves e WHERE e.is_public AND NOT u.is_bridge)
     UPDATE indicators SET processed_at = max(processed_at, @now)
     WHERE entity_id ${within('entityIds')} AND +enclave_id NOT IN (SELECT enclave_id FROM readers
       WHERE user_id NOT IN (SELECT user_id FROM readers WHERE enclave_id = @sourceEnclaveId))`,
    { sourceEnclaveId, entityIds, now: db.clock.now() },
  );
}
